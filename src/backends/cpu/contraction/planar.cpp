#include "backends/cpu/contraction/planar.hpp"

#include <utility>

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

Contraction as_planar(Contraction problem) {
    while (problem.spatial.size() < 2) add_axis(problem);
    while (problem.spatial.size() > 2) problem = without_first_axis(problem);
    if (problem.groups > 1 && problem.in_channels == 1) split_groups(problem);
    return problem;
}

}  // namespace ferrule::cpu
