#include <algorithm>

#include <fmt/core.h>

#include "backends/cpu/contraction/algorithms.hpp"
#include "backends/cpu/contraction/blocking.hpp"
#include "backends/cpu/contraction/output.hpp"
#include "backends/cpu/contraction/planar.hpp"
#include "backends/cpu/contraction/window.hpp"
#include "backends/cpu/executable.hpp"
#include "base/math.hpp"
#include "kernel/builder.hpp"

namespace ferrule::cpu {
namespace {

using kernel::Contraction;

/// About the most terms that are summed in one go. It bounds rounding errors, and keeps their weights in the cache.
constexpr std::int64_t chunk_terms = 512;

/// The input, if every tile can read it in place.
std::optional<kernel::View> match_unpadded(const Contraction& problem) {
    const auto is_padded = [](const kernel::SpatialAxis& axis) {
        return axis.padding != 0 || ((axis.output - 1) * axis.stride) + axis.span() > axis.input;
    };
    if (problem.inputs.size() > 1 || !problem.inputs[0].live.always() ||
        std::ranges::any_of(problem.spatial, is_padded))
        return std::nullopt;
    return match_pixels(problem.inputs[0]);
}

/// The terms of each sum in order, in chunks of about equal depth.
std::vector<std::vector<Segment>> list_terms(const Contraction& problem, std::int64_t row_stride,
                                             std::int64_t pixel_stride) {
    const kernel::SpatialAxis& down = problem.spatial[0];
    const kernel::SpatialAxis& across = problem.spatial[1];
    const std::int64_t depth = ceil_div(problem.depth(), ceil_div(problem.depth(), chunk_terms));
    std::vector<std::vector<Segment>> chunks;
    for (std::int64_t term = 0; term < problem.depth(); ++term) {
        const std::int64_t tap = term / problem.in_channels;
        const std::int64_t offset = (tap / across.window * down.dilation * row_stride) +
                                    (tap % across.window * across.dilation * pixel_stride) +
                                    (term % problem.in_channels);
        if (term % depth == 0) chunks.emplace_back();
        std::vector<Segment>& chunk = chunks.back();
        if (!chunk.empty() && chunk.back().offset + chunk.back().length == offset) {
            ++chunk.back().length;
        } else {
            chunk.push_back({offset, 1});
        }
    }
    return chunks;
}

/// Packs weights as [group][panel][term][channel], with zeros past the last channel.
kernel::Kernel packing_kernel(const Contraction& problem, const Blocking& blocking) {
    const Shape extents{blocking.groups,           blocking.panels(),   problem.spatial[0].window,
                        problem.spatial[1].window, problem.in_channels, blocking.panel_width};
    kernel::Builder builder(extents);
    const kernel::Coordinates at = builder.axes();
    const kernel::Index channel = (at[1] * blocking.panel_width) + at[5];
    const kernel::Coordinates source{at[0], channel, at[2], at[3], at[4]};
    const kernel::Guard inside = kernel::Guard::less(channel, problem.out_channels);
    const kernel::Kernel weights = with_group_axis(problem.weights, 0, problem.groups);
    const kernel::Id loaded = builder.splice(weights, source, {}, inside)[0];
    builder.set_live(weights.live.substitute(source));
    const kernel::Id weight = builder.choose(inside, loaded, builder.constant(Literal::of(f32, 0)));
    builder.store(problem.packed_slot, f32, kernel::flatten(at, extents), weight);
    return std::move(builder).finish();
}

class Direct final : public Executable {
public:
    Direct(const Contraction& problem, const Blocking& blocking)
        : blocking_(blocking),
          down_(problem.spatial[0]),
          across_(problem.spatial[1]),
          in_channels_(problem.in_channels),
          depth_(problem.depth()),
          packed_slot_(problem.packed_slot),
          view_(match_unpadded(problem)),
          output_(problem, blocking.largest, plan_) {
        if (!view_) window_.emplace(problem.inputs, problem.groups, input_of(blocking.largest), plan_);
        row_stride_ = view_ ? view_->strides[1] : window_->row_stride();
        pixel_stride_ = view_ ? view_->strides[2] : window_->pixel_stride();
        chunks_ = list_terms(problem, row_stride_, pixel_stride_);
        const std::size_t pixels = blocking.largest.rows * blocking.largest.columns;
        input_offsets_ = {plan_, pixels};
        output_offsets_ = {plan_, pixels};
        carried_ = {plan_, pixels * blocking.panel_width};
        for (std::size_t pixel = 0; pixel < pixels; ++pixel) carried_offsets_.push_back(pixel * blocking.panel_width);
    }

    std::size_t scratch_bytes() const override { return plan_.bytes(); }
    std::int64_t parts() const override { return blocking_.tasks(); }

    void run(const Context& context) const override {
        context.team.run(blocking_.tasks(), [&](Worker& worker) {
            const Thread thread{context.buffers, worker.scratch()};
            output_.start(thread);
            if (window_) window_->start(thread);
            Tile loaded;
            Tile listed;
            const float* input = nullptr;
            while (const auto task = worker.next()) {
                const Tile tile = output_.needed(thread, blocking_.tile(*task));
                if (tile.is_empty()) continue;
                if (const Tile needed = input_of(tile); std::exchange(loaded, needed) != needed) {
                    input =
                        view_ ? thread.floats(view_->slot) + needed.offset_in(*view_) : window_->fill(thread, needed);
                }
                const Destination destination = output_.open(thread, tile);
                if (tile.rows != listed.rows || tile.columns != listed.columns) list_pixels(thread, tile, destination);
                listed = tile;
                multiply(thread, tile, input, destination);
                output_.close(thread, tile);
            }
        });
    }

private:
    Tile input_of(const Tile& tile) const {
        Tile input = reach_of(tile, down_, across_);
        input.channel = tile.channel / blocking_.whole.channels * in_channels_;
        input.channels = in_channels_;
        return input;
    }

    void list_pixels(const Thread& thread, const Tile& tile, const Destination& destination) const {
        std::int64_t* input = input_offsets_.in(thread.scratch);
        std::int64_t* output = output_offsets_.in(thread.scratch);
        for (std::int64_t y = 0; y < tile.rows; ++y) {
            for (std::int64_t x = 0; x < tile.columns; ++x) {
                *input++ = (y * down_.stride * row_stride_) + (x * across_.stride * pixel_stride_);
                *output++ = (y * destination.row_stride) + (x * destination.pixel_stride);
            }
        }
    }

    void multiply(const Thread& thread, const Tile& tile, const float* input, const Destination& destination) const {
        const std::int64_t width = blocking_.panel_width;
        const std::int64_t group = tile.channel / blocking_.whole.channels;
        const std::int64_t first = (group * blocking_.panels() * width) + (tile.channel % blocking_.whole.channels);
        const Destination carried{carried_.in(thread.scratch)};
        Product product{.pixels = tile.rows * tile.columns,
                        .input = input,
                        .input_offsets = input_offsets_.in(thread.scratch),
                        .segments = {},
                        .panel_width = width,
                        .upcoming = thread.floats(packed_slot_) + (first * depth_)};
        for (std::int64_t channel = 0; channel < tile.channels; channel += width) {
            const ProductLoop loop = loops_.with_left(tile.channels - channel);
            product.carried = nullptr;
            for (const std::vector<Segment>& chunk : chunks_) {
                const bool is_last = &chunk == &chunks_.back();
                product.segments = chunk;
                product.weights = product.upcoming;
                for (const Segment& segment : chunk) product.upcoming += segment.length * width;
                product.destination = is_last ? &destination : &carried;
                product.output_offsets = is_last ? output_offsets_.in(thread.scratch) : carried_offsets_.data();
                product.channel = is_last ? channel : 0;
                loop(product);
                product.carried = carried.values;
            }
        }
    }

    ScratchPlan plan_;
    Blocking blocking_;
    kernel::SpatialAxis down_;
    kernel::SpatialAxis across_;
    std::int64_t in_channels_;
    std::int64_t depth_;
    int packed_slot_;
    /// The input is read through one of these two, with these strides.
    std::optional<kernel::View> view_;
    std::optional<Window> window_;
    std::int64_t row_stride_ = 0;
    std::int64_t pixel_stride_ = 0;
    Output output_;
    std::vector<std::vector<Segment>> chunks_;
    PanelLoops loops_{blocking_};
    Local<std::int64_t> input_offsets_;
    Local<std::int64_t> output_offsets_;
    Local<float> carried_;
    std::vector<std::int64_t> carried_offsets_;
};

Blocking choose_blocking(const Contraction& problem, int vectors, int threads) {
    const std::int64_t depth = problem.depth();
    const double store = store_cycles(problem);
    double load = 0;
    for (const kernel::Kernel& hook : problem.inputs) load = std::max(load, cycles_per_element(hook, problem.groups));
    if (match_unpadded(problem)) load = 0;

    Blocking blocking(problem, vectors);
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

std::vector<device::Candidate> propose_direct(const SharedProblem& problem, int threads) {
    std::vector<Blocking> blockings;
    for (int vectors = 1; vectors <= widest_panel(); ++vectors)
        blockings.push_back(choose_blocking(*problem, vectors, threads));
    std::ranges::stable_sort(blockings, {}, &Blocking::cycles);
    if (!problem->constant_weights) blockings.resize(1);
    std::vector<device::Candidate> candidates;
    for (const Blocking& blocking : blockings) {
        const Tile& tile = blocking.largest;
        candidates.push_back(
            {fmt::format("direct {}x{}x{}/{}", tile.rows, tile.columns, tile.channels, blocking.panel_width),
             blocking.cycles / cycles_per_second, packing_kernel(*problem, blocking),
             [problem, blocking] { return std::make_shared<Direct>(*problem, blocking); }, !candidates.empty()});
    }
    return candidates;
}

}  // namespace ferrule::cpu
