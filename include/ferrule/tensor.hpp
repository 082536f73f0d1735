#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <ranges>
#include <span>
#include <vector>

#include "ferrule/access.hpp"
#include "ferrule/dtype.hpp"
#include "ferrule/event.hpp"
#include "ferrule/shape.hpp"

namespace ferrule {

class Device;

/// An array whose contents move between the host and devices by themselves, and only when they must.
///
/// It is a shared handle, and copying it allocates nothing. Copies and views refer to the same storage, and a write
/// through one is seen by all. Any thread may use it. It keeps open the devices that it has been on. Dropping it does
/// not block, unless that closes a device, and memory that submitted work uses stays until that work has ended.
/// No call compiles, and none blocks unless it says so. One that gives a `Tensor` allocates, if only a handle.
class FERRULE_API Tensor {
public:
    /// A tensor of zeros on the host.
    static Tensor zeros(DType dtype, Shape shape);
    /// A tensor of zeros on a device. It has no memory on the host until the host accesses it. Does not block.
    static Tensor zeros(DType dtype, Shape shape, const Device& device);

    /// A tensor that takes over `values`, in row-major order. Throws InvalidArgument if the shape has another size.
    template <Element T>
        requires(!std::is_same_v<T, bool>)
    static Tensor from(std::vector<T> values, Shape shape) {
        auto owner = std::make_shared<std::vector<T>>(std::move(values));
        return adopt(dtype_of<T>, std::move(shape), std::shared_ptr<void>(owner, owner->data()), owner->size());
    }
    /// A tensor with one axis that takes over `values`.
    template <Element T>
        requires(!std::is_same_v<T, bool>)
    static Tensor from(std::vector<T> values) {
        Shape shape{static_cast<std::int64_t>(values.size())};
        return from(std::move(values), std::move(shape));
    }
    /// A tensor that holds a copy of row-major elements. Throws InvalidArgument if the shape has another size.
    static Tensor from_bytes(DType dtype, Shape shape, std::span<const std::byte> bytes);

    /// A tensor over the application's row-major elements, such as a vector or a span, which must stay alive until
    /// `release` returns or the last handle is gone. It is read-only if they are const. A temporary that owns its
    /// elements does not compile. Throws InvalidArgument if the shape has another size.
    template <std::ranges::contiguous_range Elements>
        requires std::ranges::borrowed_range<Elements> && Element<std::ranges::range_value_t<Elements>>
    static Tensor wrap(Elements&& elements, Shape shape) {
        const std::span all(std::forward<Elements>(elements));
        using Span = decltype(all);
        return borrow(dtype_of<typename Span::value_type>, std::move(shape), std::as_bytes(all),
                      !std::is_const_v<typename Span::element_type>);
    }
    /// The same, with one axis.
    template <std::ranges::contiguous_range Elements>
        requires std::ranges::borrowed_range<Elements> && Element<std::ranges::range_value_t<Elements>>
    static Tensor wrap(Elements&& elements) {
        Shape shape{static_cast<std::int64_t>(std::ranges::size(elements))};
        return wrap(std::forward<Elements>(elements), std::move(shape));
    }
    /// The same, for a type that is known only at run time. The bytes must be aligned for it.
    static Tensor wrap_bytes(DType dtype, Shape shape, std::span<std::byte> bytes) {
        return borrow(dtype, std::move(shape), bytes, true);
    }
    static Tensor wrap_bytes(DType dtype, Shape shape, std::span<const std::byte> bytes) {
        return borrow(dtype, std::move(shape), bytes, false);
    }

    DType dtype() const;
    const Shape& shape() const;
    /// Elements between neighbours along each axis.
    const Shape& strides() const;
    int rank() const { return static_cast<int>(shape().size()); }
    /// The number of elements.
    std::int64_t size() const;
    /// True if the elements lie side by side in row-major order.
    bool is_contiguous() const;

    /// A view with another shape, in which one extent may be -1. Throws InvalidArgument unless this is contiguous.
    Tensor reshape(Shape shape) const;
    /// A view whose axis `i` is this tensor's axis `order[i]`.
    Tensor permute(const Axes& order) const;
    /// A view of every `step`th element in [begin, end) along one axis. Unlike the operator, it neither counts these
    /// from the end nor clamps them: it throws InvalidArgument unless they lie in the axis and the step is positive.
    Tensor slice(int axis, std::int64_t begin, std::int64_t end, std::int64_t step = 1) const;
    /// A view that repeats this tensor as NumPy does. It is read-only if it does repeat an element.
    Tensor broadcast_to(const Shape& shape) const;
    /// A view of this contiguous tensor with any strides from 0 up, which starts at its element `offset`. It is
    /// read-only if its axes overlap or interleave. Throws InvalidArgument if it reaches outside this tensor.
    Tensor strided(Shape shape, Shape strides, std::int64_t offset = 0) const;

    /// A contiguous copy with storage of its own. It is made as `copy_from` makes it.
    Tensor clone() const;
    /// A contiguous copy that lives only on `device`. Blocks if the contents must first come from another device.
    Tensor clone(const Device& device) const;
    /// Sets the elements to those of a tensor of the same type and shape. If both are contiguous and either is only on
    /// a device, the copy is made there and blocks as `prefetch` does. Otherwise it blocks as `read` and `overwrite`
    /// do.
    void copy_from(const Tensor& source) const;

    /// Access for reading. Blocks until the contents are computed, and downloads them if the host lacks them.
    /// No program may write to the tensor until the access has ended.
    /// Throws InvalidArgument if `T` is not the element type.
    template <Element T>
    Access<const T> read() const {
        return Access<const T>(open(dtype_of<T>, Intent::read));
    }
    /// Access for reading and writing. Work that was submitted earlier still sees the old contents: this blocks for as
    /// long as a device is reading the host's memory. No program may take the tensor until the access has ended.
    template <Element T>
    Access<T> write() const {
        return Access<T>(open(dtype_of<T>, Intent::write));
    }
    /// Like `write`, for a caller that sets every element: the old contents are not fetched.
    template <Element T>
    Access<T> overwrite() const {
        return Access<T>(open(dtype_of<T>, Intent::overwrite));
    }
    /// Access to the memory on a device. It brings the contents there as `prefetch` does. Until it has ended, any other
    /// use of the tensor throws InvalidArgument, unless both only read.
    NativeAccess native(const Device& device, Intent intent) const;

    /// A copy of the elements in row-major order. Blocks as `read` does.
    std::vector<std::byte> to_bytes() const;
    /// A copy of the elements in row-major order, of any type, as doubles. Blocks as `read` does.
    std::vector<double> to_doubles() const;

    /// When the last call that writes to the tensor ends. Never blocks.
    Event ready() const;
    /// Starts to bring the contents to a device, beside its other work, and says when they are there.
    /// Blocks if they must first come from another device, and may if the device is the CPU.
    Event prefetch(const Device& device) const;
    /// Starts to bring the contents to the host once they are computed, and says when `read` will no longer wait.
    /// Blocks only if no memory can be pinned for the copy, or while a device is reading the host's memory.
    Event prefetch_to_host() const;

    /// Says that the application has changed wrapped memory behind this view, other than through an access.
    /// Does nothing for a tensor that owns its memory. Blocks for as long as a copy is using that memory.
    void mark_changed() const;
    /// Puts what programs wrote into the wrapped memory, and gives that memory back: any later use of the tensor or a
    /// view throws. Blocks as `read` does. Throws InvalidArgument if an access is open or the memory is not wrapped.
    void release() const;

private:
    friend struct runtime::TensorAccess;
    explicit Tensor(std::shared_ptr<const runtime::View> view) : view_(std::move(view)) {}
    static Tensor adopt(DType dtype, Shape shape, std::shared_ptr<void> data, std::size_t count);
    static Tensor borrow(DType dtype, Shape shape, std::span<const std::byte> bytes, bool writable);
    detail::HostView open(DType dtype, Intent intent) const;

    std::shared_ptr<const runtime::View> view_;
};

/// Tensors as a function's argument: a list in braces, a vector, an array or a span. It refers to them, and owns none,
/// so a variable of this type that is made from braces dangles.
class TensorList : public std::span<const Tensor> {
public:
    using span::span;
    TensorList() = default;
    TensorList(std::span<const Tensor> tensors) : span(tensors) {}
    TensorList(std::initializer_list<Tensor> tensors) : span(tensors.begin(), tensors.size()) {}
};

}  // namespace ferrule
