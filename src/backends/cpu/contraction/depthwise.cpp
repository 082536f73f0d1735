#include <algorithm>

#include <fmt/core.h>

#include "backends/cpu/contraction/algorithms.hpp"
#include "backends/cpu/contraction/blocking.hpp"
#include "backends/cpu/contraction/output.hpp"
#include "backends/cpu/contraction/window.hpp"
#include "backends/cpu/executable.hpp"
#include "base/math.hpp"
#include "kernel/builder.hpp"

namespace ferrule::cpu {
namespace {

using kernel::Contraction;

/// An odd number of cache lines, so that a channel's taps fall into different sets of the cache.
std::int64_t tap_stride(const Contraction& problem) {
    return round_up(problem.groups, 32) + 16;
}

/// Packs weights as [tap][channel], with zeros past the last channel.
kernel::Kernel packing_kernel(const Contraction& problem) {
    const Shape extents{problem.spatial[0].window, problem.spatial[1].window, tap_stride(problem)};
    kernel::Builder builder(extents);
    const kernel::Coordinates at = builder.axes();
    const kernel::Id weight =
        kernel::load_weight(builder, problem, {at[2], at[0], at[1], 0}, kernel::Guard::less(at[2], problem.groups));
    builder.store(problem.packed_slot, f32, kernel::flatten(at, extents), weight);
    return std::move(builder).finish();
}

class DepthwiseConvolution final : public Executable {
public:
    DepthwiseConvolution(const Contraction& problem, const Blocking& blocking)
        : blocking_(blocking),
          down_(problem.spatial[0]),
          across_(problem.spatial[1]),
          tap_stride_(tap_stride(problem)),
          packed_slot_(problem.packed_slot),
          source_(problem.inputs[0], reach_of(blocking.largest, down_, across_), plan_),
          output_(problem, blocking.largest, plan_) {}

    std::size_t scratch_bytes() const override { return plan_.bytes(); }
    std::int64_t parts() const override { return blocking_.tasks(); }

    void run(const Context& context) const override {
        context.team.run(blocking_.tasks(), [&](Worker& worker) {
            const Thread thread{context.buffers, worker.scratch()};
            source_.start(thread);
            output_.start(thread);
            while (const auto task = worker.next()) {
                const Tile tile = output_.needed(thread, blocking_.tile(*task));
                if (tile.is_empty()) continue;
                const float* weights = thread.floats(packed_slot_) + tile.channel;
                loop_(source_.open(thread, reach_of(tile, down_, across_)),
                      {weights, tap_stride_, down_, across_, tile.rows, tile.columns, tile.channels},
                      output_.open(thread, tile));
                output_.close(thread, tile);
            }
        });
    }

private:
    ScratchPlan plan_;
    Blocking blocking_;
    kernel::SpatialAxis down_;
    kernel::SpatialAxis across_;
    std::int64_t tap_stride_;
    int packed_slot_;
    Source source_;
    Output output_;
    DepthwiseLoop loop_ = depthwise_loop();
};

Blocking choose_blocking(const Contraction& problem, int threads) {
    const double load = match_pixels(problem.inputs[0]) ? 0 : cycles_per_element(problem.inputs[0], 1);
    const double store = store_cycles(problem);
    const double vector_cycles = 3 + (0.7 * static_cast<double>(problem.depth()));
    Blocking blocking(problem, 4);
    blocking.choose(threads, 1, [&](const Tile& tile) {
        const Tile reach = reach_of(tile, problem.spatial[0], problem.spatial[1]);
        const auto inputs = static_cast<double>(reach.rows * reach.columns * tile.channels);
        const auto outputs = static_cast<double>(tile.rows * tile.columns * tile.channels);
        // Memory comes fastest in long runs, and a pixel that is not one of four neighbours is slower.
        const bool in_rows = tile.channels == problem.groups;
        const auto runs = static_cast<double>(in_rows ? reach.rows : reach.rows * reach.columns);
        const double alone = static_cast<double>(tile.columns % 4) / static_cast<double>(tile.columns);
        return (outputs * ((vector_cycles * (1 + (alone / 2)) / vector_lanes()) + store)) + (inputs * load) +
               (runs * (in_rows ? 100 : 30)) + ((inputs + outputs) / far_floats_per_cycle / 4);
    });
    return blocking;
}

}  // namespace

device::Candidate propose_depthwise(const SharedProblem& problem, int threads) {
    const Blocking best = choose_blocking(*problem, threads);
    return {fmt::format("depthwise {}x{}x{}", best.largest.rows, best.largest.columns, best.largest.channels),
            best.cycles / cycles_per_second, packing_kernel(*problem),
            [problem, best] { return std::make_shared<DepthwiseConvolution>(*problem, best); }};
}

}  // namespace ferrule::cpu
