#include "backends/cpu/contraction/multiplier.hpp"

#include "base/math.hpp"

namespace ferrule::cpu {
namespace {

/// About the most terms that are summed in one go. It bounds rounding errors, and keeps their weights in the cache.
constexpr std::int64_t chunk_terms = 512;

/// The terms of each sum in order, in chunks of `depth`. A pixel has `pixel_terms` of them.
std::vector<std::vector<Segment>> list_terms(const kernel::Contraction& problem, std::int64_t pixel_terms,
                                             std::int64_t depth, std::int64_t row_stride, std::int64_t pixel_stride) {
    const kernel::SpatialAxis& down = problem.spatial[0];
    const kernel::SpatialAxis& across = problem.spatial[1];
    const std::int64_t terms = down.window * across.window * pixel_terms;
    std::vector<std::vector<Segment>> chunks;
    for (std::int64_t term = 0; term < terms; ++term) {
        const std::int64_t tap = term / pixel_terms;
        const std::int64_t offset = (tap / across.window * down.dilation * row_stride) +
                                    (tap % across.window * across.dilation * pixel_stride) + (term % pixel_terms);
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

}  // namespace

Multiplier::Multiplier(const kernel::Contraction& problem, const Blocking& blocking, std::int64_t row_stride,
                       std::int64_t pixel_stride, ScratchPlan& plan)
    : panel_width_(blocking.panel_width),
      depth_(floats_for(problem.depth(), blocking.factor_type)),
      chunk_depth_(ceil_div(depth_, ceil_div(depth_, chunk_terms))),
      row_step_(problem.spatial[0].stride * row_stride),
      pixel_step_(problem.spatial[1].stride * pixel_stride),
      chunks_(list_terms(problem, floats_for(problem.in_channels, blocking.factor_type), chunk_depth_, row_stride,
                         pixel_stride)),
      loops_(blocking),
      listed_(plan, 1) {
    const std::size_t pixels = blocking.largest.rows * blocking.largest.columns;
    input_offsets_ = {plan, pixels};
    output_offsets_ = {plan, pixels};
    carried_ = {plan, pixels * panel_width_};
    for (std::size_t pixel = 0; pixel < pixels; ++pixel) carried_offsets_.push_back(pixel * panel_width_);
}

void Multiplier::start(const Thread& thread) const {
    *listed_.in(thread.scratch) = {};
}

void Multiplier::list_pixels(const Thread& thread, const Tile& tile, const Destination& destination) const {
    const std::array size{tile.rows, tile.columns};
    if (std::exchange(*listed_.in(thread.scratch), size) == size) return;
    std::int64_t* input = input_offsets_.in(thread.scratch);
    std::int64_t* output = output_offsets_.in(thread.scratch);
    for (std::int64_t y = 0; y < tile.rows; ++y) {
        for (std::int64_t x = 0; x < tile.columns; ++x) {
            *input++ = (y * row_step_) + (x * pixel_step_);
            *output++ = (y * destination.row_stride) + (x * destination.pixel_stride);
        }
    }
}

void Multiplier::run(const Thread& thread, const Tile& tile, const float* input, const float* weights,
                     const Destination& destination, std::int64_t terms) const {
    list_pixels(thread, tile, destination);
    const Destination carried{carried_.in(thread.scratch)};
    Product product{.pixels = tile.rows * tile.columns,
                    .input = input,
                    .input_offsets = input_offsets_.in(thread.scratch),
                    .segments = {},
                    .panel_width = panel_width_};
    for (std::int64_t channel = 0; channel < tile.channels; channel += panel_width_) {
        const ProductLoop loop = loops_.with_left(tile.channels - channel);
        const float* const panel = weights + (channel * depth_);
        product.carried = nullptr;
        for (std::int64_t done = 0; done < terms; done += chunk_depth_) {
            const bool is_last = done + chunk_depth_ >= terms;
            const Segment rest{done, terms - done};
            product.segments = is_last && terms < depth_ ? std::span(&rest, 1) : chunks_[done / chunk_depth_];
            product.weights = panel + (done * panel_width_);
            product.upcoming = panel + ((is_last ? depth_ : done + chunk_depth_) * panel_width_);
            product.destination = is_last ? &destination : &carried;
            product.output_offsets = is_last ? output_offsets_.in(thread.scratch) : carried_offsets_.data();
            product.channel = is_last ? channel : 0;
            loop(product);
            product.carried = carried.values;
        }
    }
}

}  // namespace ferrule::cpu
