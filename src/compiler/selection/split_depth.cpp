#include "compiler/selection/split_depth.hpp"

#include <algorithm>

#include "base/math.hpp"
#include "kernel/builder.hpp"

namespace ferrule::compiler {
namespace {

/// About two tiles of 128 x 128 sums for each multiprocessor of a large GPU.
constexpr std::int64_t wanted_tiles = 256;
/// A device with matrix units stays mostly idle with fewer.
constexpr std::int64_t least_tiles = 32;
constexpr std::int64_t tile_side = 128;
/// A shorter sum would cost more to store and add than to make.
constexpr std::int64_t least_depth = 1024;
/// The channels of a run lie side by side in memory, and fewer than this make short loads.
constexpr std::int64_t least_channels = 16;

DepthSplit in_runs(std::int64_t channels, std::int64_t wanted) {
    const std::int64_t each = ceil_div(channels, std::max<std::int64_t>(wanted, 1));
    const std::int64_t length = std::min(channels, round_up(each, least_channels));
    return {ceil_div(channels, length), length};
}

/// Where one part of one group lies in the whole problem.
struct Part {
    Part(const kernel::Index& number, const DepthSplit& split)
        : group(number / split.parts()),
          first_row(number / split.runs % split.bands * split.rows),
          first_channel(number % split.runs * split.channels) {}

    kernel::Index group;
    kernel::Index first_row;
    kernel::Index first_channel;
};

kernel::Kernel input_of_parts(const kernel::Contraction& whole, const kernel::Contraction& parts,
                              const DepthSplit& split) {
    Shape extents = whole.input_extents();
    extents.back() = parts.groups * split.channels;
    if (split.bands > 1) extents[1] = parts.spatial[0].input;
    kernel::Builder hook(extents);
    kernel::Coordinates at = hook.axes();
    const Part part(at.back() / split.channels, split);
    const kernel::Index channel = part.first_channel + (at.back() % split.channels);
    at.back() = (part.group * whole.in_channels) + channel;
    if (split.bands > 1) at[1] = at[1] + (part.first_row * whole.spatial[0].dilation) - whole.spatial[0].padding;
    hook.result(load_input(hook, whole, at, kernel::Guard::less(channel, whole.in_channels)));
    return std::move(hook).finish();
}

kernel::Kernel weights_of_parts(const kernel::Contraction& whole, const kernel::Contraction& parts,
                                const DepthSplit& split) {
    Shape extents = whole.weights.extents;
    extents.front() = parts.groups * whole.out_channels;
    extents.back() = split.channels;
    if (split.bands > 1) extents[1] = split.rows;
    kernel::Builder hook(extents);
    kernel::Coordinates at = hook.axes();
    const Part part(at.front() / whole.out_channels, split);
    at.front() = (part.group * whole.out_channels) + (at.front() % whole.out_channels);
    at.back() = at.back() + part.first_channel;
    kernel::Guard exists = kernel::Guard::less(at.back(), whole.in_channels);
    if (split.bands > 1) {
        at[1] = at[1] + part.first_row;
        exists = exists && kernel::Guard::less(at[1], whole.spatial[0].window);
    }
    hook.result(load_weight(hook, whole, at, exists));
    return std::move(hook).finish();
}

}  // namespace

DepthSplit choose_depth_split(const kernel::Contraction& problem, const device::Traits& traits) {
    if (problem.constant_weights || problem.is_bounded()) return {};
    const std::int64_t tiles =
        problem.groups * ceil_div(problem.rows(), tile_side) * ceil_div(problem.out_channels, tile_side);
    const std::int64_t depth = problem.depth();
    const std::int64_t wanted =
        std::max(std::min(wanted_tiles / tiles, depth / least_depth), ceil_div(depth, most_depth));
    DepthSplit split = in_runs(problem.in_channels, wanted);
    // Bands overlap, and make rearranging the input much more than a transposition, so runs alone serve where they can.
    const bool starves = !traits.fast_halves.empty() && tiles * split.runs < least_tiles && split.runs < wanted;
    if (problem.spatial.empty() || (!starves && depth / split.runs <= most_depth)) return split;

    const std::int64_t window = problem.spatial[0].window;
    const std::int64_t rows = ceil_div(window, wanted);
    const std::int64_t bands = ceil_div(window, rows);
    split = in_runs(problem.in_channels, std::min(wanted / bands, problem.in_channels / (2 * least_channels)));
    return {split.runs, split.channels, bands, rows};
}

kernel::Contraction split_depth(const kernel::Contraction& problem, const DepthSplit& split) {
    kernel::Contraction parts = problem;
    parts.groups *= split.parts();
    parts.in_channels = split.channels;
    if (split.bands > 1) {
        kernel::SpatialAxis& axis = parts.spatial[0];
        axis.window = split.rows;
        axis.input = ((axis.output - 1) * axis.stride) + axis.span();
        axis.padding = 0;
    }
    parts.inputs = {input_of_parts(problem, parts, split)};
    parts.weights = weights_of_parts(problem, parts, split);
    parts.output = {};
    return parts;
}

}  // namespace ferrule::compiler
