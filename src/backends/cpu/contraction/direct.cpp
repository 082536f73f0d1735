#include <algorithm>

#include <fmt/core.h>

#include "backends/cpu/contraction/algorithms.hpp"
#include "backends/cpu/contraction/multiplier.hpp"
#include "backends/cpu/contraction/output.hpp"
#include "backends/cpu/contraction/planar.hpp"
#include "backends/cpu/contraction/tile_input.hpp"
#include "backends/cpu/executable.hpp"
#include "base/math.hpp"
#include "kernel/builder.hpp"

namespace ferrule::cpu {
namespace {

using kernel::Contraction;

/// Packs weights as [group][panel][term][channel], with zeros past the last channel. A term of halves is a pair.
kernel::Kernel packing_kernel(const Contraction& problem, const Blocking& blocking) {
    const std::int64_t terms = floats_for(problem.in_channels, blocking.factor_type);
    const std::int64_t factors = problem.in_channels / terms;
    const Shape extents{blocking.groups, blocking.panels(),   problem.spatial[0].window, problem.spatial[1].window,
                        terms,           blocking.panel_width};
    kernel::Builder builder(extents);
    const kernel::Coordinates at = builder.axes();
    const kernel::Index channel = (at[1] * blocking.panel_width) + at[5];
    const kernel::Guard inside = kernel::Guard::less(channel, problem.out_channels);
    const kernel::Kernel weights = with_group_axis(problem.weights, 0, problem.groups);
    for (std::int64_t factor = 0; factor < factors; ++factor) {
        const kernel::Coordinates source{at[0], channel, at[2], at[3], (at[4] * factors) + factor};
        const kernel::Id loaded = builder.splice(weights, source, {}, inside)[0];
        if (factor == 0) builder.set_live(weights.live.substitute(source));
        builder.store(problem.packed_slot, blocking.factor_type, (kernel::flatten(at, extents) * factors) + factor,
                      builder.choose(inside, loaded, builder.constant(Literal::of(f32, 0))));
    }
    return std::move(builder).finish();
}

class Direct final : public Executable {
public:
    Direct(const Contraction& problem, const Blocking& blocking)
        : blocking_(blocking),
          packed_slot_(problem.packed_slot),
          input_(problem, blocking, plan_),
          multiplier_(problem, blocking, input_.row_stride(), input_.pixel_stride(), plan_),
          output_(problem, blocking.largest, plan_) {}

    std::size_t scratch_bytes() const override { return plan_.bytes(); }
    std::int64_t parts() const override { return blocking_.tasks(); }

    void run(const Context& context) const override {
        context.team.run(blocking_.tasks(), [&](Worker& worker) {
            const Thread thread{context.buffers, worker.scratch()};
            input_.start(thread);
            multiplier_.start(thread);
            output_.start(thread);
            while (const auto task = worker.next()) {
                const Tile tile = output_.needed(thread, blocking_.tile(*task));
                if (tile.is_empty()) continue;
                const float* weights =
                    thread.floats(packed_slot_) + (blocking_.packed_channel(tile) * multiplier_.depth());
                multiplier_.run(thread, tile, input_.open(thread, tile), weights, output_.open(thread, tile));
                output_.close(thread, tile);
            }
        });
    }

private:
    ScratchPlan plan_;
    Blocking blocking_;
    int packed_slot_;
    TileInput input_;
    Multiplier multiplier_;
    Output output_;
};

Blocking choose_blocking(const Contraction& problem, DType factor_type, int vectors, int threads) {
    const std::int64_t depth = floats_for(problem.depth(), factor_type);
    const double store = store_cycles(problem);
    const double load = TileInput::load_cycles(problem, factor_type);

    Blocking blocking(problem, vectors, factor_type);
    const bool weights_stay = static_cast<double>(depth * blocking.whole.channels) < cache_floats / 2;
    blocking.choose(threads, 1, [&](const Tile& tile) {
        const Tile reach = reach_of(tile, problem.spatial[0], problem.spatial[1]);
        const std::int64_t pixels = tile.rows * tile.columns;
        const auto inputs = static_cast<double>(reach.rows * reach.columns * problem.in_channels);
        const auto outputs = static_cast<double>(pixels * tile.channels);
        const double arithmetic = blocking.product_cycles(pixels, tile.channels, depth);
        const double weights = weights_stay ? 0 : static_cast<double>(depth * tile.channels);
        // Memory comes fastest in long runs, and a tile's data should stay in the cache while its panels go by.
        const bool in_rows = problem.groups == 1;
        const auto runs = static_cast<double>(in_rows ? reach.rows : reach.rows * reach.columns);
        const double crowding = 1 + (0.1 * (inputs + outputs) / cache_floats);
        return crowding * (arithmetic + (inputs * load) + (outputs * store) + (runs * (in_rows ? 100 : 10)) +
                           ((inputs + outputs + weights) / far_floats_per_cycle / 2));
    });
    return blocking;
}

}  // namespace

std::vector<device::Candidate> propose_direct(const SharedProblem& problem, int threads, DType factor_type) {
    std::vector<Blocking> blockings;
    for (int vectors = 1; vectors <= widest_panel(); ++vectors)
        blockings.push_back(choose_blocking(*problem, factor_type, vectors, threads));
    std::ranges::stable_sort(blockings, {}, &Blocking::cycles);
    if (!problem->constant_weights) blockings.resize(1);
    std::vector<device::Candidate> candidates;
    for (const Blocking& blocking : blockings) {
        const Tile& tile = blocking.largest;
        candidates.push_back({fmt::format("direct {}x{}x{}/{}{}", tile.rows, tile.columns, tile.channels,
                                          blocking.panel_width, factor_type == f32 ? "" : " in bf16"),
                              blocking.cycles / cycles_per_second, packing_kernel(*problem, blocking),
                              [problem, blocking] { return std::make_shared<Direct>(*problem, blocking); },
                              !candidates.empty()});
    }
    return candidates;
}

}  // namespace ferrule::cpu
