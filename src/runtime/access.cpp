#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "runtime/storage.hpp"

namespace ferrule {

using detail::HostView;
using detail::Intent;

HostView runtime::TensorAccess::view(const Tensor& tensor, Intent intent) {
    const auto repeats = [&](int axis) { return tensor.shape_[axis] > 1 && tensor.strides_[axis] == 0; };
    require(intent == Intent::read || std::ranges::none_of(all_axes(tensor.shape_.size()), repeats),
            "a broadcast view cannot be written; clone it first");
    // What a view leaves out must survive.
    const std::size_t width = size_of(tensor.dtype_);
    if (intent == Intent::overwrite && tensor.size() * width != tensor.storage_->bytes()) intent = Intent::write;

    const std::shared_ptr<std::byte> start = tensor.storage_->open(intent);
    HostView result;
    result.hold_ = {start, start.get() + (tensor.offset_ * width)};
    result.shape_ = tensor.shape_;
    result.strides_ = tensor.strides_;
    result.size_ = tensor.size();
    result.contiguous_ = tensor.is_contiguous();
    return result;
}

HostView Tensor::open(DType dtype, Intent intent) const {
    require(dtype == dtype_, "the tensor holds {}, not {}", to_string(dtype_), to_string(dtype));
    return runtime::TensorAccess::view(*this, intent);
}

std::int64_t HostView::locate(std::int64_t position) const {
    require(position >= 0 && position < size_, "position {} is outside a tensor of {} elements", position, size_);
    if (contiguous_) return position;
    std::int64_t offset = 0;
    for (std::size_t axis = shape_.size(); axis-- > 0; position /= shape_[axis]) {
        offset += position % shape_[axis] * strides_[axis];
    }
    return offset;
}

std::int64_t HostView::locate(std::span<const std::int64_t> coordinates) const {
    if (!std::ranges::equal(coordinates, shape_,
                            [](std::int64_t at, std::int64_t extent) { return at >= 0 && at < extent; })) {
        fail("{} is outside a tensor of shape {}", to_string(Shape(coordinates.begin(), coordinates.end())),
             to_string(shape_));
    }
    return std::inner_product(coordinates.begin(), coordinates.end(), strides_.begin(), std::int64_t{0});
}

void HostView::require_contiguous() const {
    require(contiguous_, "the tensor's elements do not lie side by side; index it, or clone it first");
}

}  // namespace ferrule
