#pragma once

#include <memory>

#include "ferrule/tensor.hpp"
#include "runtime/byte_range.hpp"

namespace ferrule::runtime {

class DeviceState;
class Storage;

/// What a `Tensor` refers to: where its elements lie in a storage. It never changes.
struct View {
    View(std::shared_ptr<Storage> elements, DType type, Shape extents, Shape steps, std::int64_t first);

    std::shared_ptr<Storage> storage;
    DType dtype;
    Shape shape;
    Shape strides;
    /// Elements from the start of the storage to the view's first.
    std::int64_t offset = 0;
    std::int64_t size;
    bool contiguous;
    /// False if two positions may be the same element.
    bool distinct = true;
    /// From the first byte of the first element to the last of the last.
    ByteRange bytes;

    /// True if the elements leave no gap in `bytes`.
    bool dense() const { return distinct && size * size_of(dtype) == bytes.size(); }
};

/// The library's way into a tensor.
struct TensorAccess {
    /// A contiguous tensor over the whole storage.
    static Tensor make(std::shared_ptr<Storage> storage, DType dtype, Shape shape);
    /// A contiguous tensor on a device, whose contents are undefined until work writes them.
    static Tensor make(const std::shared_ptr<DeviceState>& device, DType dtype, Shape shape);
    /// As `Tensor::wrap_bytes`, for bytes of the right size that need not be aligned.
    static Tensor wrap(DType dtype, Shape shape, std::span<const std::byte> bytes, bool writable);
    static const View& of(const Tensor& tensor) { return *tensor.view_; }
    /// An access on the host, for any element type.
    static detail::HostView view(const Tensor& tensor, Intent intent);
};

/// The bytes of a contiguous tensor. Throws InvalidArgument or OutOfMemory if there can be no such tensor.
std::size_t byte_count(DType dtype, const Shape& shape);

/// What an access through this view amounts to for the bytes that it spans, which may have gaps that must survive.
/// Throws InvalidArgument if the view cannot be written.
Intent intent_for_range(const View& view, Intent intent);

}  // namespace ferrule::runtime
