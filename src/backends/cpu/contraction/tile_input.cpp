#include "backends/cpu/contraction/tile_input.hpp"

#include <algorithm>
#include <memory>

namespace ferrule::cpu {
namespace {

/// The input, if every tile can read it in place as factors of this type.
std::optional<kernel::View> match_unpadded(const kernel::Contraction& problem, DType factor_type) {
    const auto is_padded = [](const kernel::SpatialAxis& axis) {
        return axis.padding != 0 || ((axis.output - 1) * axis.stride) + axis.span() > axis.input;
    };
    if (factor_type != f32 || problem.inputs.size() > 1 || !problem.inputs[0].live.always() ||
        std::ranges::any_of(problem.spatial, is_padded))
        return std::nullopt;
    return match_pixels(problem.inputs[0]);
}

}  // namespace

TileInput::TileInput(const kernel::Contraction& problem, const Blocking& blocking, ScratchPlan& plan)
    : down_(problem.spatial[0]),
      across_(problem.spatial[1]),
      in_channels_(problem.in_channels),
      out_channels_(problem.out_channels),
      view_(match_unpadded(problem, blocking.factor_type)),
      copied_(plan, 1) {
    if (!view_) window_.emplace(problem.inputs, problem.groups, input_of(blocking.largest), plan, blocking.factor_type);
}

double TileInput::load_cycles(const kernel::Contraction& problem, DType factor_type) {
    if (match_unpadded(problem, factor_type)) return 0;
    double most = 0;
    for (const kernel::Kernel& hook : problem.inputs) most = std::max(most, cycles_per_element(hook, problem.groups));
    return most;
}

void TileInput::start(const Thread& thread) const {
    std::construct_at(copied_.in(thread.scratch));
    if (window_) window_->start(thread);
}

const float* TileInput::open(const Thread& thread, const Tile& tile) const {
    const Tile input = input_of(tile);
    if (view_) return thread.floats(view_->slot) + input.offset_in(*view_);
    if (std::exchange(*copied_.in(thread.scratch), input) == input) return window_->values(thread);
    return window_->fill(thread, input);
}

Tile TileInput::input_of(const Tile& tile) const {
    return reach_of(tile.with_channels(tile.channel / out_channels_ * in_channels_, in_channels_), down_, across_);
}

}  // namespace ferrule::cpu
