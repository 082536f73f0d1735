#include "ferrule/tensor.hpp"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "base/host_array.hpp"
#include "base/shape.hpp"
#include "ops/graph_access.hpp"
#include "runtime/storage.hpp"

namespace ferrule {

using detail::Intent;
using runtime::Storage;
using runtime::TensorAccess;

namespace {

void copy_elements(const Tensor& tensor, std::byte* target) {
    const detail::HostView source = TensorAccess::view(tensor, Intent::read);
    const std::size_t width = size_of(tensor.dtype());
    if (tensor.is_contiguous()) {
        std::copy_n(source.data(), source.size() * width, target);
        return;
    }
    for (std::int64_t position = 0; position < source.size(); ++position) {
        std::memcpy(target + (position * width), source.data() + (source.locate(position) * width), width);
    }
}

}  // namespace

Tensor TensorAccess::make(std::shared_ptr<Storage> storage, DType dtype, Shape shape) {
    Tensor tensor;
    tensor.storage_ = std::move(storage);
    tensor.dtype_ = dtype;
    tensor.strides_ = dense_strides(shape);
    tensor.shape_ = std::move(shape);
    return tensor;
}

Tensor Tensor::zeros(DType dtype, Shape shape) {
    const std::size_t count = element_count(shape);
    return adopt(dtype, std::move(shape), Storage::allocate_host(count * size_of(dtype)), count);
}

Tensor Tensor::adopt(DType dtype, Shape shape, std::shared_ptr<void> data, std::size_t count) {
    if (std::cmp_not_equal(element_count(shape), count))
        fail("{} values do not fill the shape {}", count, to_string(shape));
    auto host = count == 0 ? Storage::allocate_host(0) : std::static_pointer_cast<std::byte>(std::move(data));
    return TensorAccess::make(std::make_shared<Storage>(count * size_of(dtype), std::move(host)), dtype,
                              std::move(shape));
}

Tensor Tensor::from_bytes(DType dtype, Shape shape, std::span<const std::byte> bytes) {
    const HostArray checked(dtype, std::move(shape), bytes, nullptr);
    Tensor tensor = zeros(dtype, checked.shape());
    std::byte* const target = tensor.storage_->open(Intent::overwrite).get();
    if (dtype == boolean) {
        std::ranges::transform(bytes, target,
                               [](std::byte byte) { return static_cast<std::byte>(byte != std::byte{0}); });
    } else {
        std::ranges::copy(bytes, target);
    }
    return tensor;
}

bool Tensor::is_contiguous() const {
    return size() == 0 || same_addressing(shape_, strides_, dense_strides(shape_));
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
        fail("a tensor of shape {} cannot be reshaped to {}", to_string(shape_), to_string(asked));
    Tensor view = *this;
    view.strides_ = dense_strides(shape);
    view.shape_ = std::move(shape);
    return view;
}

Tensor Tensor::permute(const Axes& order) const {
    Axes axes;
    for (const int axis : order) axes.push_back(normalize_axis(axis, shape_.size()));
    require(is_permutation(axes, shape_.size()), "the order must name each of the {} axes once", rank());
    Tensor view = *this;
    view.shape_ = permuted(shape_, axes);
    view.strides_ = permuted(strides_, axes);
    return view;
}

Tensor Tensor::slice(int axis, std::int64_t begin, std::int64_t end, std::int64_t step) const {
    axis = normalize_axis(axis, shape_.size());
    require(step > 0, "a slice of a tensor needs a positive step, not {}", step);
    require(begin >= 0 && begin <= end && end <= shape_[axis], "the slice [{}, {}) is not inside axis {}, of extent {}",
            begin, end, axis, shape_[axis]);
    Tensor view = *this;
    view.shape_[axis] = begin == end ? 0 : ((end - begin - 1) / step) + 1;
    view.strides_[axis] *= std::min(step, shape_[axis]);
    view.offset_ = view.size() == 0 ? 0 : offset_ + (begin * strides_[axis]);
    return view;
}

Tensor Tensor::broadcast(const Shape& shape) const {
    element_count(shape);
    const auto fits = [](std::int64_t from, std::int64_t to) { return from == 1 || from == to; };
    if (shape.size() < shape_.size() || !std::equal(shape_.rbegin(), shape_.rend(), shape.rbegin(), fits)) {
        fail("a tensor of shape {} cannot be broadcast to {}", to_string(shape_), to_string(shape));
    }
    Tensor view = *this;
    view.shape_ = shape;
    view.strides_.assign(shape.size(), 0);
    std::transform(shape_.rbegin(), shape_.rend(), strides_.rbegin(), view.strides_.rbegin(),
                   [](std::int64_t extent, std::int64_t stride) { return extent == 1 ? 0 : stride; });
    return view;
}

Tensor Tensor::clone() const {
    Tensor copy = zeros(dtype_, shape_);
    copy_elements(*this, copy.storage_->open(Intent::overwrite).get());
    return copy;
}

std::vector<std::byte> Tensor::to_bytes() const {
    std::vector<std::byte> bytes(size() * size_of(dtype_));
    copy_elements(*this, bytes.data());
    return bytes;
}

std::vector<double> Tensor::to_doubles() const {
    const detail::HostView source = TensorAccess::view(*this, Intent::read);
    const std::size_t width = size_of(dtype_);
    std::vector<double> values(source.size());
    for (std::int64_t position = 0; position < source.size(); ++position) {
        values[position] = Literal::load(dtype_, source.data() + (source.locate(position) * width)).real();
    }
    return values;
}

Value Graph::constant(const Tensor& tensor) {
    const ir::ValueId id = state_->graph.add(ir::Constant{{tensor.dtype(), tensor.shape(), tensor.to_bytes()}}, {});
    return detail::GraphAccess::value(state_, id);
}

}  // namespace ferrule
