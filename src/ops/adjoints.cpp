#include "ops/adjoints.hpp"

#include <algorithm>
#include <optional>

#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/convolution.hpp"
#include "ferrule/ops/movement.hpp"
#include "ops/lowering.hpp"

namespace ferrule::ops {
namespace {

/// `count` elements from `start` on along one axis, with zeros wherever `x` has none.
Value excerpt(const Value& x, int axis, const Extent& start, const Extent& count) {
    Extents before(x.rank(), 0);
    Extents after = before;
    before[axis] = Extent::max(0 - start, 0);
    after[axis] = Extent::max(start + count - x.extent(axis), 0);
    return narrow(pad(x, before, after), axis, start + before[axis], count);
}

/// Undoes the windows along one axis, whose taps are the next axis.
Value unwindow_axis(const Value& x, int axis, std::int64_t stride, std::int64_t dilation, const Extent& extent) {
    // Up to `stride` neighbouring taps never meet, so they form one term.
    const std::int64_t size = fixed(x.extent(axis + 1), "the window");
    const std::int64_t run = dilation == 1 ? stride : 1;
    std::optional<Value> total;
    for (std::int64_t first = 0; first < size; first += run) {
        const Value taps = excerpt(narrow(x, axis + 1, first, std::min(run, size - first)), axis + 1, 0, stride);
        const Value term = excerpt(flatten(taps, axis, axis + 1), axis, -first * dilation, extent);
        total = total ? *total + term : term;
    }
    return total.value();
}

}  // namespace

Value unslice(const Value& x, int axis, const Extent& start, std::int64_t step, const Extent& extent) {
    if (step < 0) return unslice(flip(x, axis), axis, start + ((x.extent(axis) - 1) * step), -step, extent);
    const Value spread =
        step == 1 ? x : flatten(excerpt(expand_dims(x, {axis + 1}), axis + 1, 0, step), axis, axis + 1);
    return excerpt(spread, axis, 0 - start, extent);
}

Value unwindow(const Value& windows, const ir::Window& window, const Extents& extents) {
    const int count = static_cast<int>(window.sizes.size());
    const int first = windows.rank() - (2 * count);
    Axes order = all_axes(first);
    for (int i = 0; i < count; ++i) order.insert(order.end(), {first + i, first + count + i});
    Value result = permute(windows, order);
    for (int i = 0; i < count; ++i) {
        result = unwindow_axis(result, first + i, window.strides[i], window.dilations[i], extents[i]);
    }
    return result;
}

Value conv_input_adjoint(const Value& gradient, const Value& weights, const ir::Conv& conv, const Extents& extents) {
    const int count = static_cast<int>(extents.size());
    if (part(weights.shape(), 2, weights.rank()) == Extents(count, 1)) {
        // The pixels between those that a single tap reads get zeros, which are not worth multiplying.
        Value result = conv_transpose(gradient, weights, {.groups = conv.groups});
        for (int i = 0; i < count; ++i)
            result = unslice(result, i + 2, 0 - conv.pad_before[i], conv.strides[i], extents[i]);
        return result;
    }
    Extents after;
    for (int i = 0; i < count; ++i) {
        const Extent reach = ((gradient.extent(i + 2) - 1) * conv.strides[i]) + 1;
        after.push_back(reach + ((weights.extent(i + 2) - 1) * conv.dilations[i]) - conv.pad_before[i] - extents[i]);
    }
    return conv_transpose(gradient, weights,
                          {.strides = conv.strides,
                           .dilations = conv.dilations,
                           .padding = {conv.pad_before, after},
                           .groups = conv.groups});
}

}  // namespace ferrule::ops
