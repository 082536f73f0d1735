#include <algorithm>

#include <fmt/core.h>

#include "backends/cpu/contraction/algorithms.hpp"
#include "backends/cpu/contraction/blocking.hpp"
#include "backends/cpu/contraction/output.hpp"
#include "backends/cpu/contraction/window.hpp"
#include "backends/cpu/executable.hpp"
#include "base/math.hpp"
#include "kernel/builder.hpp"

// Winograd's minimal filtering: patches of the input and the 3x3 filters are both evaluated at a few points, where the
// convolution is one matrix product for each point, and the outputs are interpolated from those products.

namespace ferrule::cpu {
namespace {

using kernel::Contraction;
using kernel::Id;
using Taps = std::array<Id, 3>;

/// Evaluates a filter at each point along one axis, and divides by that point's distances from the others.
std::vector<Id> to_points(kernel::Builder& builder, const Taps& taps, int side) {
    const std::vector<double> points =
        side == 2 ? std::vector<double>{0, 1, -1}
                  : std::vector<double>{0, winograd_near, -winograd_near, winograd_far, -winograd_far};
    const auto times = [&](Id value, double factor) {
        return builder.map(Op::mul, {value, builder.constant(Literal::of(f32, factor))});
    };
    std::vector<Id> values;
    for (const double point : points) {
        double distances = 1;
        for (const double other : points) distances *= other == point ? 1 : point - other;
        const double size = std::abs(point);
        const Id even = builder.map(Op::add, {taps[0], times(taps[2], size * size)});
        const Id value = builder.map(point < 0 ? Op::sub : Op::add, {even, times(taps[1], size)});
        values.push_back(times(point == 0 ? taps[0] : value, 1 / distances));
    }
    values.push_back(taps[2]);
    return values;
}

/// Packs weights as [point][group][panel][in channel][out channel], with zeros past the last channel.
kernel::Kernel packing_kernel(const Contraction& problem, const Blocking& blocking, int side) {
    const Shape extents{blocking.groups, blocking.panels(), problem.in_channels, blocking.panel_width};
    kernel::Builder builder(extents);
    const kernel::Coordinates at = builder.axes();
    const kernel::Index channel = (at[1] * blocking.panel_width) + at[3];
    const auto row = [&](std::int64_t y) {
        const auto tap = [&](std::int64_t x) {
            return kernel::load_weight(builder, problem, {(at[0] * problem.out_channels) + channel, y, x, at[2]},
                                       kernel::Guard::less(channel, problem.out_channels));
        };
        return to_points(builder, {tap(0), tap(1), tap(2)}, side);
    };
    const std::array rows{row(0), row(1), row(2)};
    kernel::Index place = kernel::flatten(at, extents);
    for (int column = 0; column < side + 2; ++column) {
        for (const Id value : to_points(builder, {rows[0][column], rows[1][column], rows[2][column]}, side)) {
            builder.store(problem.packed_slot, f32, place, value);
            place = place + element_count(extents);
        }
    }
    return std::move(builder).finish();
}

/// A thread's room for the spectrum of one tile.
class LocalSpectrum {
public:
    LocalSpectrum(std::int64_t points, std::int64_t patches, std::int64_t patch_stride, ScratchPlan& plan)
        // An odd number of cache lines, so that a patch's points fall into different sets of the cache.
        : point_stride_(round_up(patches * patch_stride, 32) + 16),
          patch_stride_(patch_stride),
          values_(plan, points * point_stride_) {
        for (std::int64_t patch = 0; patch < patches; ++patch) offsets_.push_back(patch * patch_stride);
    }

    Spectrum of(const Thread& thread, const Tile& tile) const {
        return {values_.in(thread.scratch), point_stride_, patch_stride_, tile.rows, tile.columns, tile.channels};
    }
    const std::int64_t* patch_offsets() const { return offsets_.data(); }

private:
    std::int64_t point_stride_;
    std::int64_t patch_stride_;
    Local<float> values_;
    std::vector<std::int64_t> offsets_;
};

/// The floats that the sources' transforms write for one patch: each rounds its own channels up to whole vectors.
std::int64_t input_room(const Contraction& problem) {
    std::int64_t start = 0;
    std::int64_t end = 0;
    for (const kernel::Kernel& hook : problem.inputs) {
        const std::int64_t channels = hook.extents.back() / problem.groups;
        end = std::max(end, start + round_up(channels, vector_lanes()));
        start += channels;
    }
    return round_up(end, vector_lanes());
}

class Winograd final : public Executable {
public:
    Winograd(const Contraction& problem, const Blocking& blocking, int side)
        : blocking_(blocking),
          side_(side),
          down_(problem.spatial[0]),
          across_(problem.spatial[1]),
          terms_{0, problem.in_channels},
          packed_slot_(problem.packed_slot),
          transforms_(winograd_loops(side)),
          inputs_(points(), patches(blocking.largest), input_room(problem), plan_),
          sums_(points(), patches(blocking.largest), round_up(blocking.largest.channels, vector_lanes()), plan_),
          output_(problem, blocking.largest, plan_) {
        for (const kernel::Kernel& hook : problem.inputs) {
            sources_.emplace_back(hook, input_of(blocking.largest, hook.extents.back()), plan_);
        }
    }

    std::size_t scratch_bytes() const override { return plan_.bytes(); }
    std::int64_t parts() const override { return blocking_.tasks(); }

    void run(const Context& context) const override {
        context.team.run(blocking_.tasks(), [&](Worker& worker) {
            const Thread thread{context.buffers, worker.scratch()};
            output_.start(thread);
            for (const Source& source : sources_) source.start(thread);
            Tile loaded;
            while (const auto task = worker.next()) {
                const Tile tile = output_.needed(thread, blocking_.tile(*task));
                if (tile.is_empty()) continue;
                const Tile pixels = tile.with_channels(blocking_.group_of(tile) * blocking_.whole.channels, 0);
                if (std::exchange(loaded, pixels) != pixels) transform_input(thread, pixels);
                multiply(thread, tile, foresee(thread, tile, *task));
                transforms_.backward(sums_.of(thread, tile), output_.open(thread, tile));
                output_.close(thread, tile);
            }
        });
    }

private:
    std::int64_t points() const { return (side_ + 2) * (side_ + 2); }
    std::int64_t patches(const Tile& tile) const { return ceil_div(tile.rows, side_) * ceil_div(tile.columns, side_); }

    /// What a tile reads of a source that has this many channels in all groups.
    Tile input_of(const Tile& tile, std::int64_t channels) const {
        const std::int64_t each = channels / blocking_.groups;
        return reach_of(tile.with_channels(blocking_.group_of(tile) * each, each), down_, across_);
    }

    /// The transforms would wait for memory, and the products leave it idle. So they fetch this task's output and the
    /// next one's input.
    Prefetcher foresee(const Thread& thread, const Tile& tile, std::int64_t task) const {
        Prefetcher prefetcher;
        output_.foresee(thread, tile, prefetcher);
        if (task + 1 == blocking_.tasks()) return prefetcher;
        const Tile next = blocking_.tile(task + 1);
        if (next.channel % blocking_.whole.channels != 0) return prefetcher;
        for (const Source& source : sources_) source.foresee(thread, input_of(next, source.channels()), prefetcher);
        return prefetcher;
    }

    void transform_input(const Thread& thread, const Tile& tile) const {
        Spectrum spectrum = inputs_.of(thread, tile);
        for (const Source& source : sources_) {
            const Tile input = input_of(tile, source.channels());
            spectrum.channels = input.channels;
            transforms_.forward(source.open(thread, input), spectrum);
            spectrum.values += input.channels;
        }
    }

    void multiply(const Thread& thread, const Tile& tile, Prefetcher prefetcher) const {
        const Spectrum inputs = inputs_.of(thread, tile);
        const Spectrum sums = sums_.of(thread, tile);
        const std::int64_t width = blocking_.panel_width;
        const std::int64_t point_floats = blocking_.groups * blocking_.panels() * width * terms_.length;
        const float* weights = thread.floats(packed_slot_) + (blocking_.packed_channel(tile) * terms_.length);
        Destination destination{sums.values};
        Product product{.pixels = patches(tile),
                        .input = inputs.values,
                        .input_offsets = inputs_.patch_offsets(),
                        .segments = {&terms_, 1},
                        .panel_width = width,
                        .destination = &destination,
                        .output_offsets = sums_.patch_offsets(),
                        .upcoming = weights};
        const std::int64_t lines = ceil_div(prefetcher.lines(), points() * ceil_div(tile.channels, width));
        for (std::int64_t point = 0; point < points(); ++point) {
            weights += point_floats;
            for (product.channel = 0; product.channel < tile.channels; product.channel += width) {
                const std::int64_t left = tile.channels - product.channel;
                prefetcher.fetch(lines);
                product.weights = product.upcoming;
                product.upcoming = left > width ? product.weights + (width * terms_.length) : weights;
                loops_.with_left(left)(product);
            }
            product.input += inputs.point_stride;
            destination.values += sums.point_stride;
        }
    }

    ScratchPlan plan_;
    Blocking blocking_;
    std::int64_t side_;
    kernel::SpatialAxis down_;
    kernel::SpatialAxis across_;
    Segment terms_;
    int packed_slot_;
    WinogradLoops transforms_;
    LocalSpectrum inputs_;
    LocalSpectrum sums_;
    Output output_;
    std::vector<Source> sources_;
    PanelLoops loops_{blocking_};
};

Blocking choose_blocking(const Contraction& problem, int side, int vectors, int threads) {
    const double points = (side + 2) * (side + 2);
    const auto in_channels = static_cast<double>(input_room(problem));
    const double transform = 3.5 / vector_lanes();
    const double store = store_cycles(problem) + (0.5 / far_floats_per_cycle);
    // A hook that scatters the channels starts a run in memory for each of them in each row, at a cost of some pixels.
    const std::int64_t lead = store > 1 ? 32 : 0;
    double load = 0;
    for (const kernel::Kernel& hook : problem.inputs) {
        const double copy = match_pixels(hook) ? 0 : cycles_per_element(hook, 1);
        load += static_cast<double>(hook.extents.back()) / static_cast<double>(problem.groups) *
                (copy + (0.5 / far_floats_per_cycle));
    }

    Blocking blocking(problem, vectors);
    blocking.choose(threads, side, [&](const Tile& tile) {
        const std::int64_t patches = (tile.rows / side) * (tile.columns / side);
        const auto channels = static_cast<double>(tile.channels);
        const double spectra = points * static_cast<double>(patches) * (in_channels + channels);
        const double weights = points * in_channels * static_cast<double>(problem.out_channels);
        // The spectra are written and read back, and the weights are read, from wherever they fit.
        const double fill = spectra / cache_floats;
        const double far_spectra = (std::clamp((2 * fill) - 0.5, 0.0, 1.0) + (0.1 * fill)) * spectra;
        const double far_weights = spectra + weights < 0.75 * cache_floats ? 0 : points * in_channels * channels;
        return (points * blocking.product_cycles(patches, tile.channels, problem.in_channels)) + (spectra * transform) +
               (static_cast<double>((tile.rows + 2) * (tile.columns + 2)) * load) +
               (static_cast<double>(tile.rows * (tile.columns + lead)) * channels * store) +
               ((far_spectra + (far_weights / 2)) / far_floats_per_cycle);
    });
    // The transformed weights are up to four times as many. Timing finds them in the cache, but in a network they come
    // from main memory, at about a float a cycle for each of a few cores, partly behind the arithmetic.
    const double fetch =
        points * in_channels * static_cast<double>(problem.output.extents.back()) / std::min(threads, 6);
    blocking.cycles = std::max(blocking.cycles, fetch) + (std::min(blocking.cycles, fetch) / 4);
    return blocking;
}

}  // namespace

bool suits_winograd(const Contraction& problem) {
    // With fewer channels the transforms cost more than the products that they save.
    return problem.in_channels >= 8 && std::ranges::all_of(problem.spatial, [](const kernel::SpatialAxis& axis) {
               return axis.window == 3 && axis.stride == 1 && axis.dilation == 1;
           });
}

device::Candidate propose_winograd(const SharedProblem& problem, int side, int threads) {
    Blocking best;
    for (int vectors = 1; vectors <= widest_panel(); ++vectors) {
        const Blocking blocking = choose_blocking(*problem, side, vectors, threads);
        if (blocking.cycles < best.cycles) best = blocking;
    }
    return {fmt::format("winograd{} {}x{}x{}/{}", side, best.largest.rows, best.largest.columns, best.largest.channels,
                        best.panel_width),
            best.cycles / cycles_per_second, packing_kernel(*problem, best, side),
            [problem, best, side] { return std::make_shared<Winograd>(*problem, best, side); }};
}

}  // namespace ferrule::cpu
