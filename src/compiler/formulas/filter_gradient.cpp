#include "compiler/formulas/filter_gradient.hpp"

#include <algorithm>

#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/matmul.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/lowering.hpp"

namespace ferrule::compiler {
namespace {

using namespace ops;

/// The padding after each axis with which the input is exactly as long as the windows of `outputs` reach. It is
/// negative where they leave out the input's end.
Extents padding_after(const Value& x, const ir::FilterGradient& filter, const Extents& outputs) {
    const ir::Conv& conv = filter.conv;
    Extents after;
    for (const int i : all_axes(outputs.size())) {
        const Extent reach = ((filter.window[i] - 1) * conv.dilations[i]) + ((outputs[i] - 1) * conv.strides[i]) + 1;
        after.push_back(reach - x.extent(i + 2) - conv.pad_before[i]);
    }
    return after;
}

Extents spatial(const Value& x) {
    return part(x.shape(), 2, x.rank());
}

/// With one input channel to a group, a contraction would leave its tiles empty.
Value of_depthwise(const Value& x, const Value& gradient, const ir::FilterGradient& filter) {
    const Extents outputs = spatial(gradient);
    const int count = static_cast<int>(outputs.size());
    const ir::Conv& conv = filter.conv;
    const ir::Window window{ir::fixed_shape(filter.window).value(), conv.strides, conv.dilations};
    const Value taps = expand_dims(emit(window, {widen(pad(x, conv.pad_before, conv.pad_after))}), {2});
    const Extents divided = joined({x.extent(0), x.extent(1), -1}, outputs);
    Axes summed = axes_from(3, 3 + count);
    summed.push_back(0);
    const Value sums = sum(taps * reshape(widen(gradient), joined(divided, Extents(count, 1))), summed);
    return narrow(reshape(sums, joined({-1, 1}, filter.window)), x.dtype());
}

/// A convolution in which samples and channels change places, as do strides and dilations, and the result's gradient is
/// the filter.
Value of_convolution(const Value& x, const Value& gradient, const ir::FilterGradient& filter) {
    const ir::Conv& conv = filter.conv;
    Axes order = all_axes(x.rank() + 1);
    std::swap(order[0], order[2]);
    const Value by_group = reshape(x, joined({x.extent(0), conv.groups, x.extent(1) / conv.groups}, spatial(x)));
    const Value image = flatten(permute(by_group, order), 1, 2);
    const ir::Conv turned{conv.dilations, conv.strides, conv.pad_before, padding_after(x, filter, spatial(gradient)),
                          conv.groups};
    return transpose(emit(turned, {image, transpose(gradient, 0, 1)}), 0, 1);
}

}  // namespace

Value filter_gradient(const Value& x, const Value& gradient, const ir::FilterGradient& filter) {
    if (ir::product(x.shape()) == 0 || ir::product(gradient.shape()) == 0) {
        return full(x.graph(), x.dtype(), joined({gradient.extent(1), x.extent(1) / filter.conv.groups}, filter.window),
                    0);
    }
    if (filter.window.empty()) return matmul(transpose(gradient), x);
    const bool is_depthwise = filter.conv.groups > 1 && x.extent(1) == filter.conv.groups;
    return is_depthwise ? of_depthwise(x, gradient, filter) : of_convolution(x, gradient, filter);
}

}  // namespace ferrule::compiler
