#include "kernel/contraction.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/dtype.hpp"
#include "base/text.hpp"
#include "kernel/builder.hpp"

namespace ferrule::kernel {

bool is_mostly_padding(std::span<const SpatialAxis> spatial) {
    constexpr double most_points = 1 << 24;
    constexpr double most_growth = 64;
    double points = 1;
    double reached = 1;
    for (const SpatialAxis& axis : spatial) {
        points *= static_cast<double>(axis.input);
        reached *=
            (static_cast<double>(axis.output) * static_cast<double>(axis.stride)) + static_cast<double>(axis.span());
    }
    return reached > std::max(most_points, most_growth * points);
}

Shape Contraction::input_extents() const {
    Shape extents = inputs.front().extents;
    extents.back() = groups * in_channels;
    return extents;
}

Shape Contraction::window_extents() const {
    return {weights.extents.begin() + 1, weights.extents.end() - 1};
}

std::int64_t Contraction::rows() const {
    return element_count(output.extents) / output.extents.back();
}

std::int64_t Contraction::depth() const {
    return element_count(window_extents()) * in_channels;
}

double Contraction::operations() const {
    return 2.0 * static_cast<double>(element_count(output.extents)) * static_cast<double>(depth());
}

bool Contraction::is_pointwise() const {
    return std::ranges::all_of(spatial, [](const SpatialAxis& axis) {
        return axis.window == 1 && axis.stride == 1 && axis.padding == 0 && axis.input == axis.output;
    });
}

Id load_input(Builder& builder, const Contraction& problem, const Coordinates& at, const Guard& guard) {
    Id value = builder.constant(Literal::of(problem.operand_type, 0));
    Coordinates local = at;
    for (const Kernel& hook : problem.inputs) {
        Guard inside = guard && hook.live.substitute(local);
        for (int axis = 0; axis < hook.rank(); ++axis)
            inside = inside && Guard::within(local[axis], hook.extents[axis]);
        if (!inside.never()) value = builder.choose(inside, builder.splice(hook, local, {}, inside)[0], value);
        local.back() = local.back() - hook.extents.back();
    }
    return value;
}

Id load_weight(Builder& builder, const Contraction& problem, const Coordinates& at, const Guard& guard) {
    const Id weight = builder.splice(problem.weights, at, {}, guard)[0];
    return builder.choose(guard, weight, builder.constant(Literal::of(problem.operand_type, 0)));
}

Kernel as_kernel(const Contraction& problem) {
    const int spatial_rank = static_cast<int>(problem.spatial.size());
    Shape extents = problem.output.extents;
    extents.insert(extents.end(), problem.weights.extents.begin() + 1, problem.weights.extents.end());
    Builder builder(extents, spatial_rank + 1);

    const Coordinates axes = builder.axes();
    const std::span output_at(axes.begin(), problem.output.extents.size());
    const std::span taps = std::span(axes).subspan(output_at.size());
    Coordinates input_at{output_at[0]};
    for (int axis = 0; axis < spatial_rank; ++axis) {
        const SpatialAxis& geometry = problem.spatial[axis];
        input_at.push_back((output_at[axis + 1] * geometry.stride) + (taps[axis] * geometry.dilation) -
                           geometry.padding);
    }
    input_at.push_back((output_at.back() / problem.out_channels * problem.in_channels) + taps.back());
    Coordinates weight_at{output_at.back()};
    weight_at.insert(weight_at.end(), taps.begin(), taps.end());

    const Id term =
        builder.map(Op::mul, {load_input(builder, problem, input_at), load_weight(builder, problem, weight_at)});
    const Id sum = builder.reduce(Op::add, term);
    builder.splice(problem.output, output_at, std::span(&sum, 1));
    builder.set_live(problem.output.live);
    return std::move(builder).finish();
}

std::string summarize(const Contraction& problem) {
    std::string text = fmt::format("matmul {}x{}x{}", problem.batch, problem.in_channels, problem.out_channels);
    if (!problem.spatial.empty()) {
        text = fmt::format("conv {} {}->{}", join(problem.window_extents(), "x"), problem.groups * problem.in_channels,
                           problem.groups * problem.out_channels);
        if (problem.spatial.back().stride > 1) text += fmt::format(" stride {}", problem.spatial.back().stride);
    }
    return problem.groups == 1 ? text : fmt::format("{} in {} groups", text, problem.groups);
}

std::string to_string(const Contraction& problem) {
    std::string text = fmt::format("{} {}{}{}{} packed b{}\n", summarize(problem), to_string(problem.operand_type),
                                   problem.allow_tf32 ? " tf32" : "", problem.allow_bf16 ? " bf16" : "",
                                   problem.constant_weights ? " constant" : "", problem.packed_slot);
    for (const SpatialAxis& axis : problem.spatial) {
        text += fmt::format("stride {} dilation {} padding {}\n", axis.stride, axis.dilation, axis.padding);
    }
    for (const Kernel& hook : problem.inputs) text += "input " + to_string(hook);
    return text + "weights " + to_string(problem.weights) + "output " + to_string(problem.output);
}

std::string to_string(const Chain& chain) {
    return join(chain, "then ", [](const Contraction& layer) { return to_string(layer); });
}

}  // namespace ferrule::kernel
