#include "runtime/view.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "base/shape.hpp"

namespace ferrule {

using runtime::View;

View::View(std::shared_ptr<Storage> elements, DType type, Shape extents, Shape steps, std::int64_t first)
    : storage(std::move(elements)),
      dtype(type),
      shape(std::move(extents)),
      strides(dense_strides(shape)),
      size(element_count(shape)),
      contiguous(size == 0 || same_addressing(shape, steps, strides)) {
    if (size == 0) return;
    std::int64_t reach = size;
    // Contiguous views all have the same strides, and so the same plan.
    if (!contiguous) {
        strides = std::move(steps);
        Axes order = all_axes(shape.size());
        std::ranges::sort(order, {}, [&](int axis) { return strides[axis]; });
        reach = 1;
        for (const int axis : order) {
            distinct &= shape[axis] == 1 || strides[axis] >= reach;
            reach += (shape[axis] - 1) * strides[axis];
        }
    }
    offset = first;
    bytes = {offset * size_of(dtype), (offset + reach) * size_of(dtype)};
}

std::size_t runtime::byte_count(DType dtype, const Shape& shape) {
    const std::int64_t count = element_count(shape);
    if (count > std::numeric_limits<std::int64_t>::max() / 16)
        fail<OutOfMemory>("no memory holds a tensor of shape {}", to_string(shape));
    return count * size_of(dtype);
}

Intent runtime::intent_for_range(const View& view, Intent intent) {
    require(intent == Intent::read || view.distinct,
            "a broadcast view cannot be written, nor can one whose axes overlap; clone it first");
    return intent == Intent::overwrite && !view.dense() ? Intent::write : intent;
}

namespace {

std::shared_ptr<const View> derive(const View& base, Shape shape, Shape strides, std::int64_t offset = 0) {
    return std::make_shared<View>(base.storage, base.dtype, std::move(shape), std::move(strides), base.offset + offset);
}

}  // namespace

DType Tensor::dtype() const {
    return view_->dtype;
}

const Shape& Tensor::shape() const {
    return view_->shape;
}

const Shape& Tensor::strides() const {
    return view_->strides;
}

std::int64_t Tensor::size() const {
    return view_->size;
}

bool Tensor::is_contiguous() const {
    return view_->contiguous;
}

Tensor Tensor::reshape(Shape shape) const {
    require(is_contiguous(), "only a contiguous tensor can be reshaped; clone it first");
    const Shape asked = shape;
    const auto negatives = std::ranges::count_if(shape, [](std::int64_t extent) { return extent < 0; });
    if (const auto open = std::ranges::find(shape, -1); open != shape.end() && negatives == 1) {
        *open = 1;
        *open = size() / std::max<std::int64_t>(element_count(shape), 1);
    }
    if (negatives > 1 || element_count(shape) != size())
        fail("a tensor of shape {} cannot be reshaped to {}", to_string(view_->shape), to_string(asked));
    return Tensor(derive(*view_, shape, dense_strides(shape)));
}

Tensor Tensor::permute(const Axes& order) const {
    Axes axes;
    for (const int axis : order) axes.push_back(normalize_axis(axis, rank()));
    require(is_permutation(axes, rank()), "the order must name each of the {} axes once", rank());
    return Tensor(derive(*view_, permuted(shape(), axes), permuted(strides(), axes)));
}

Tensor Tensor::slice(int axis, std::int64_t begin, std::int64_t end, std::int64_t step) const {
    axis = normalize_axis(axis, rank());
    const std::int64_t extent = shape()[axis];
    require(step > 0, "a slice of a tensor needs a positive step, not {}", step);
    require(begin >= 0 && begin <= end && end <= extent, "the slice [{}, {}) is not inside axis {}, of extent {}",
            begin, end, axis, extent);
    Shape extents = shape();
    Shape steps = strides();
    extents[axis] = begin == end ? 0 : ((end - begin - 1) / step) + 1;
    steps[axis] *= std::min(step, extent);
    return Tensor(derive(*view_, std::move(extents), std::move(steps), begin * strides()[axis]));
}

Tensor Tensor::broadcast_to(const Shape& shape) const {
    element_count(shape);
    const Shape& from = view_->shape;
    const auto fits = [](std::int64_t old, std::int64_t to) { return old == 1 || old == to; };
    if (shape.size() < from.size() || !std::equal(from.rbegin(), from.rend(), shape.rbegin(), fits)) {
        fail("a tensor of shape {} cannot be broadcast to {}", to_string(from), to_string(shape));
    }
    Shape steps(shape.size(), 0);
    std::transform(from.rbegin(), from.rend(), strides().rbegin(), steps.rbegin(),
                   [](std::int64_t extent, std::int64_t stride) { return extent == 1 ? 0 : stride; });
    return Tensor(derive(*view_, shape, std::move(steps)));
}

Tensor Tensor::strided(Shape shape, Shape strides, std::int64_t offset) const {
    require(is_contiguous(), "only a contiguous tensor can be given strides; clone it first");
    require(strides.size() == shape.size(), "a view of {} axes needs as many strides, not {}", shape.size(),
            strides.size());
    require(offset >= 0 && std::ranges::none_of(strides, [](std::int64_t stride) { return stride < 0; }),
            "neither the offset nor a stride of a view may be negative");
    const bool empty = element_count(shape) == 0;
    // Counted down, so that nothing overflows.
    std::int64_t room = size() - 1 - offset;
    for (std::size_t axis = 0; axis < shape.size() && room >= 0; ++axis) {
        const std::int64_t last = shape[axis] - 1;
        if (last > 0) room = strides[axis] > room / last ? -1 : room - (last * strides[axis]);
    }
    if (room < 0 && !empty) {
        fail("the shape {} with strides {} and offset {} reaches outside a tensor of {} elements", to_string(shape),
             to_string(strides), offset, size());
    }
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        if (shape[axis] == 1) strides[axis] = 0;
    }
    return Tensor(derive(*view_, std::move(shape), std::move(strides), empty ? 0 : offset));
}

}  // namespace ferrule
