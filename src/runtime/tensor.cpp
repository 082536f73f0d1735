#include "ferrule/tensor.hpp"

#include <algorithm>
#include <bit>
#include <cstring>
#include <utility>

#include "base/error.hpp"
#include "base/host_array.hpp"
#include "base/shape.hpp"
#include "runtime/claims.hpp"

namespace ferrule {

using runtime::Claims;
using runtime::DeviceState;
using runtime::HostMemory;
using runtime::Storage;
using runtime::TensorAccess;

namespace {

void require_size(std::size_t count, const Shape& shape) {
    if (std::cmp_not_equal(element_count(shape), count))
        fail("{} values do not fill the shape {}", count, to_string(shape));
}

/// The elements along the last axis, for which one position has to be located and the others follow by a stride.
struct Row {
    explicit Row(const Tensor& tensor)
        : length(tensor.is_contiguous() ? tensor.size() : tensor.shape().back()),
          stride(tensor.is_contiguous() ? 1 : tensor.strides().back()) {}

    /// A contiguous tensor is all one row.
    std::int64_t length;
    std::int64_t stride;
};

void copy_on_host(const Tensor& source, const Tensor& target) {
    const detail::HostView from = TensorAccess::view(source, Intent::read);
    const detail::HostView to = TensorAccess::view(target, Intent::overwrite);
    const std::size_t width = size_of(source.dtype());
    const Row read(source);
    const Row written(target);
    const std::int64_t length = std::min(read.length, written.length);
    const std::int64_t run = read.stride == 1 && written.stride == 1 ? length : 1;
    for (std::int64_t first = 0; first < from.size(); first += length) {
        const std::byte* const in = from.data() + (from.locate(first) * width);
        std::byte* const out = to.data() + (to.locate(first) * width);
        for (std::int64_t i = 0; i < length; i += run) {
            std::memmove(out + (i * written.stride * width), in + (i * read.stride * width), run * width);
        }
    }
}

/// Both are contiguous.
void copy_on_device(const std::shared_ptr<DeviceState>& device, const Tensor& source, const Tensor& target) {
    std::vector<Claims::Entry> entries;
    Claims claims(device, entries);
    claims.add(source, Intent::read);
    claims.add(target, Intent::overwrite);
    const device::Binding from = claims.bind(0);
    device->timeline().copy(from, claims.bind(1), TensorAccess::of(source).bytes.size());
    claims.finish();
}

}  // namespace

Tensor TensorAccess::make(std::shared_ptr<Storage> storage, DType dtype, Shape shape) {
    Shape strides = dense_strides(shape);
    return Tensor(std::make_shared<View>(std::move(storage), dtype, std::move(shape), std::move(strides), 0));
}

Tensor TensorAccess::make(const std::shared_ptr<DeviceState>& device, DType dtype, Shape shape) {
    auto storage = std::make_shared<Storage>(byte_count(dtype, shape), device);
    return make(std::move(storage), dtype, std::move(shape));
}

Tensor TensorAccess::wrap(DType dtype, Shape shape, std::span<const std::byte> bytes, bool writable) {
    // The storage refuses to write to what is const.
    auto* const data = std::bit_cast<std::byte*>(bytes.data());
    HostMemory host{writable ? HostMemory::Kind::wrapped : HostMemory::Kind::wrapped_const,
                    {std::shared_ptr<void>(), data}};
    return make(std::make_shared<Storage>(bytes.size(), std::move(host)), dtype, std::move(shape));
}

Tensor Tensor::zeros(DType dtype, Shape shape) {
    const std::size_t bytes = runtime::byte_count(dtype, shape);
    return TensorAccess::make(std::make_shared<Storage>(bytes, HostMemory::allocate(bytes)), dtype, std::move(shape));
}

Tensor Tensor::zeros(DType dtype, Shape shape, const Device& device) {
    Tensor tensor = TensorAccess::make(DeviceState::of(device), dtype, std::move(shape));
    if (tensor.size() == 0) return tensor;
    std::vector<Claims::Entry> entries;
    Claims claims(DeviceState::of(device), entries);
    claims.add(tensor, Intent::overwrite);
    DeviceState::of(device)->timeline().clear(claims.bind(0), tensor.view_->bytes.size());
    claims.finish();
    return tensor;
}

Tensor Tensor::adopt(DType dtype, Shape shape, std::shared_ptr<void> data, std::size_t count) {
    require_size(count, shape);
    HostMemory host{HostMemory::Kind::adopted, std::static_pointer_cast<std::byte>(std::move(data))};
    return TensorAccess::make(std::make_shared<Storage>(count * size_of(dtype), std::move(host)), dtype,
                              std::move(shape));
}

Tensor Tensor::borrow(DType dtype, Shape shape, std::span<const std::byte> bytes, bool writable) {
    const std::size_t width = size_of(dtype);
    require(bytes.size() % width == 0 && reinterpret_cast<std::uintptr_t>(bytes.data()) % width == 0,
            "memory for {} must start at, and be, a multiple of {} bytes", to_string(dtype), width);
    require_size(bytes.size() / width, shape);
    return TensorAccess::wrap(dtype, std::move(shape), bytes, writable);
}

Tensor Tensor::from_bytes(DType dtype, Shape shape, std::span<const std::byte> bytes) {
    const HostArray checked(dtype, std::move(shape), bytes, nullptr);
    Tensor tensor = zeros(dtype, checked.shape());
    const detail::HostView target = TensorAccess::view(tensor, Intent::overwrite);
    if (dtype == boolean) {
        std::ranges::transform(bytes, target.data(),
                               [](std::byte byte) { return static_cast<std::byte>(byte != std::byte{0}); });
    } else {
        // Unlike this, libstdc++ 12's `ranges::copy` takes const bytes one at a time.
        std::copy_n(bytes.data(), bytes.size(), target.data());
    }
    return tensor;
}

Tensor Tensor::clone() const {
    if (const auto device = view_->storage->only_device(); device && is_contiguous()) {
        return clone(DeviceState::handle(device));
    }
    Tensor copy = zeros(dtype(), shape());
    copy_on_host(*this, copy);
    return copy;
}

Tensor Tensor::clone(const Device& device) const {
    Tensor copy = TensorAccess::make(DeviceState::of(device), dtype(), shape());
    if (size() > 0) copy_on_device(DeviceState::of(device), is_contiguous() ? *this : clone(), copy);
    return copy;
}

void Tensor::copy_from(const Tensor& source) const {
    if (source.dtype() != dtype() || source.shape() != shape()) {
        fail("a tensor of {} {} cannot be copied to one of {} {}", to_string(source.dtype()), to_string(source.shape()),
             to_string(dtype()), to_string(shape()));
    }
    const bool overlaps = source.view_->storage == view_->storage && source.view_->bytes.overlaps(view_->bytes);
    const Tensor from = overlaps ? source.clone() : source;
    std::shared_ptr<DeviceState> device = view_->storage->only_device();
    if (!device) device = from.view_->storage->only_device();
    if (device && size() > 0 && is_contiguous() && from.is_contiguous()) {
        copy_on_device(device, from, *this);
    } else {
        copy_on_host(from, *this);
    }
}

std::vector<std::byte> Tensor::to_bytes() const {
    std::vector<std::byte> bytes(runtime::byte_count(dtype(), shape()));
    copy_on_host(*this, TensorAccess::wrap(dtype(), shape(), bytes, true));
    return bytes;
}

std::vector<double> Tensor::to_doubles() const {
    const detail::HostView source = TensorAccess::view(*this, Intent::read);
    const DType type = dtype();
    const std::size_t width = size_of(type);
    std::vector<double> values(source.size());
    const Row row(*this);
    for (std::int64_t first = 0; first < source.size(); first += row.length) {
        const std::byte* const in = source.data() + (source.locate(first) * width);
        for (std::int64_t i = 0; i < row.length; ++i) {
            values[first + i] = Literal::load(type, in + (i * row.stride * width)).real();
        }
    }
    return values;
}

Event Tensor::ready() const {
    return view_->storage->ready();
}

Event Tensor::prefetch(const Device& device) const {
    return view_->storage->prefetch(DeviceState::of(device));
}

Event Tensor::prefetch_to_host() const {
    return view_->storage->prefetch_to_host();
}

void Tensor::mark_changed() const {
    view_->storage->mark_changed(view_->bytes, view_->dense());
}

void Tensor::release() const {
    view_->storage->release();
}

}  // namespace ferrule
