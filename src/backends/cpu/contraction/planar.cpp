#include "backends/cpu/contraction/planar.hpp"

#include <utility>

#include "base/math.hpp"
#include "kernel/builder.hpp"
#include "kernel/transform.hpp"

namespace ferrule::cpu {
namespace {

using kernel::Builder;
using kernel::Contraction;
using kernel::Coordinates;
using kernel::Kernel;

Kernel with_unit_axis(const Kernel& hook, int position) {
    Shape extents = hook.extents;
    extents.insert(extents.begin() + position, 1);
    Coordinates at = Builder(extents).axes();
    at.erase(at.begin() + position);
    return kernel::reindex(hook, extents, 0, at);
}

/// Adds a first spatial axis. If there was none, the batch becomes that axis.
void add_axis(Contraction& problem) {
    const bool takes_batch = problem.spatial.empty();
    const std::int64_t extent = takes_batch ? std::exchange(problem.batch, 1) : 1;
    problem.spatial.insert(problem.spatial.begin(), {.input = extent, .output = extent});
    for (Kernel& hook : problem.inputs) hook = with_unit_axis(hook, takes_batch ? 0 : 1);
    problem.output = with_unit_axis(problem.output, takes_batch ? 0 : 1);
    problem.weights = with_unit_axis(problem.weights, 1);
}

/// The outputs along the first spatial axis become images, and its taps become channels.
Contraction without_first_axis(const Contraction& problem) {
    const kernel::SpatialAxis axis = problem.spatial.front();
    Contraction result = problem;
    result.spatial.erase(result.spatial.begin());
    result.batch *= axis.output;
    result.in_channels *= axis.window;
    const auto folded = [](Shape extents, std::int64_t first, std::int64_t last) {
        extents.erase(extents.begin());
        extents.front() = first;
        extents.back() = last;
        return extents;
    };
    const auto unfolded = [&](Coordinates at) {
        at.insert(at.begin() + 1, at[0] % axis.output);
        at[0] = at[0] / axis.output;
        return at;
    };

    Builder input(folded(problem.input_extents(), result.batch, result.groups * result.in_channels));
    Coordinates at = unfolded(input.axes());
    at[1] = (at[1] * axis.stride) + (at.back() / problem.in_channels % axis.window * axis.dilation) - axis.padding;
    at.back() = (at.back() / result.in_channels * problem.in_channels) + (at.back() % problem.in_channels);
    input.result(kernel::load_input(input, problem, at));
    result.inputs = {std::move(input).finish()};

    const Shape weights = folded(problem.weights.extents, problem.weights.extents[0], result.in_channels);
    at = Builder(weights).axes();
    at.insert(at.begin() + 1, at.back() / problem.in_channels);
    at.back() = at.back() % problem.in_channels;
    result.weights = kernel::reindex(problem.weights, weights, 0, at);

    const Shape output = folded(problem.output.extents, result.batch, problem.output.extents.back());
    result.output = kernel::reindex(problem.output, output, 0, unfolded(Builder(output).axes()));
    return result;
}

/// Gives each output of a group with one input channel a group of its own, and a copy of that channel.
void split_groups(Contraction& problem) {
    const std::int64_t copies = std::exchange(problem.out_channels, 1);
    problem.groups *= copies;
    const Shape extents = problem.input_extents();
    Coordinates at = Builder(extents).axes();
    at.back() = at.back() / copies;
    problem.inputs = {kernel::reindex(problem.inputs[0], extents, 0, at)};
}

}  // namespace

Kernel with_group_axis(const Kernel& hook, int axis, std::int64_t groups) {
    Shape extents = hook.extents;
    const std::int64_t size = extents[axis] /= groups;
    extents.insert(extents.begin(), groups);
    Coordinates at = Builder(extents).axes();
    at[axis + 1] = at[axis + 1] + (at[0] * size);
    return kernel::reindex(hook, extents, 0, std::span(at).subspan(1));
}

Contraction with_joined_pixels(const Contraction& problem, std::int64_t count) {
    const kernel::SpatialAxis& across = problem.spatial[1];
    const std::int64_t channels = problem.out_channels;
    Contraction joined = problem;
    joined.out_channels *= count;
    joined.spatial[1].output = ceil_div(across.output, count);
    joined.spatial[1].window += (count - 1) * across.stride;
    joined.spatial[1].stride *= count;

    Builder weights({joined.out_channels, problem.spatial[0].window, joined.spatial[1].window, problem.in_channels});
    Coordinates at = weights.axes();
    at[2] = at[2] - (at[0] / channels * across.stride);
    at[0] = at[0] % channels;
    weights.result(kernel::load_weight(weights, problem, at, kernel::Guard::within(at[2], across.window)));
    joined.weights = std::move(weights).finish();

    Builder output({problem.batch, problem.spatial[0].output, joined.spatial[1].output, joined.out_channels});
    at = output.axes();
    at[2] = (at[2] * count) + (at[3] / channels);
    at[3] = at[3] % channels;
    output.splice(problem.output, at, {}, kernel::Guard::less(at[2], across.output));
    output.set_live(problem.output.live.substitute(at));
    joined.output = std::move(output).finish();
    return joined;
}

Contraction as_planar(Contraction problem) {
    while (problem.spatial.size() < 2) add_axis(problem);
    while (problem.spatial.size() > 2) problem = without_first_axis(problem);
    if (problem.groups > 1 && problem.in_channels == 1) split_groups(problem);
    return problem;
}

}  // namespace ferrule::cpu
