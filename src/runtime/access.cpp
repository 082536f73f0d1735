#include <algorithm>
#include <numeric>

#include "base/error.hpp"
#include "runtime/storage.hpp"
#include "runtime/view.hpp"

namespace ferrule {

using detail::HostView;
using detail::OpenView;
using runtime::DeviceState;

OpenView& OpenView::operator=(OpenView&& other) noexcept {
    OpenView ended(std::move(other));
    std::swap(view_, ended.view_);
    std::swap(intent_, ended.intent_);
    std::swap(native_, ended.native_);
    return *this;
}

OpenView::~OpenView() {
    if (view_) view_->storage->close(intent_, native_);
}

HostView runtime::TensorAccess::view(const Tensor& tensor, Intent intent) {
    const View& view = of(tensor);
    std::byte* const start = view.storage->open(intent_for_range(view, intent), view.bytes);
    return {{tensor.view_, intent, false}, start + view.bytes.begin};
}

HostView Tensor::open(DType dtype, Intent intent) const {
    require(dtype == view_->dtype, "the tensor holds {}, not {}", to_string(view_->dtype), to_string(dtype));
    return runtime::TensorAccess::view(*this, intent);
}

NativeAccess Tensor::native(const Device& device, Intent intent) const {
    const std::shared_ptr<DeviceState>& state = DeviceState::of(device);
    auto [binding, ready] = view_->storage->open_native(state, intent_for_range(*view_, intent), view_->bytes);
    OpenView open(view_, intent, true);
    return {std::move(open), state->timeline().native(binding), std::move(ready)};
}

HostView::HostView(OpenView open, std::byte* data)
    : open_(std::move(open)), data_(data), size_(open_.view().size), contiguous_(open_.view().contiguous) {}

std::int64_t HostView::locate_strided(std::int64_t position) const {
    require(position >= 0 && position < size_, "position {} is outside a tensor of {} elements", position, size_);
    const runtime::View& view = open_.view();
    std::int64_t offset = 0;
    for (std::size_t axis = view.shape.size(); axis-- > 0; position /= view.shape[axis]) {
        offset += position % view.shape[axis] * view.strides[axis];
    }
    return offset;
}

std::int64_t HostView::locate(std::span<const std::int64_t> coordinates) const {
    const runtime::View& view = open_.view();
    if (!std::ranges::equal(coordinates, view.shape,
                            [](std::int64_t at, std::int64_t extent) { return at >= 0 && at < extent; })) {
        fail("{} is outside a tensor of shape {}", to_string(Shape(coordinates.begin(), coordinates.end())),
             to_string(view.shape));
    }
    return std::inner_product(coordinates.begin(), coordinates.end(), view.strides.begin(), std::int64_t{0});
}

void HostView::require_contiguous() const {
    require(contiguous_, "the tensor's elements do not lie side by side; index it, or clone it first");
}

}  // namespace ferrule
