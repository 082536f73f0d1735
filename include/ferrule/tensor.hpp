#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ferrule/dtype.hpp"
#include "ferrule/shape.hpp"

namespace ferrule {

namespace runtime {
class Storage;
struct TensorAccess;
}  // namespace runtime

namespace detail {

enum class Intent : std::uint8_t { read, write, overwrite };

/// The untyped part of an `Access`.
class FERRULE_API HostView {
public:
    std::byte* data() const { return hold_.get(); }
    std::int64_t size() const { return size_; }
    /// Elements from `data()` to the element at a row-major position. Throws InvalidArgument if it is out of range.
    std::int64_t locate(std::int64_t position) const;
    std::int64_t locate(std::span<const std::int64_t> coordinates) const;
    void require_contiguous() const;

private:
    friend struct runtime::TensorAccess;

    std::shared_ptr<std::byte> hold_;  // Its deleter ends the access.
    Shape shape_;
    Shape strides_;
    std::int64_t size_ = 0;
    bool contiguous_ = false;
};

}  // namespace detail

/// A tensor's elements on the host, for as long as this object lives. It keeps the storage alive.
template <class T>
class Access {
public:
    std::int64_t size() const { return view_.size(); }

    /// The element at a row-major position. Throws InvalidArgument if it is out of range.
    T& operator[](std::int64_t position) const { return first()[view_.locate(position)]; }
    /// The element at one coordinate for each axis. Throws InvalidArgument if one is out of range.
    T& at(std::initializer_list<std::int64_t> coordinates) const { return first()[view_.locate(coordinates)]; }

    /// All elements in row-major order. Throws InvalidArgument if the tensor is not contiguous.
    std::span<T> span() const& {
        view_.require_contiguous();
        return {first(), static_cast<std::size_t>(size())};
    }
    /// The span would outlive the access.
    std::span<T> span() const&& = delete;

private:
    friend class Tensor;
    explicit Access(detail::HostView view) : view_(std::move(view)) {}
    T* first() const { return reinterpret_cast<T*>(view_.data()); }

    detail::HostView view_;
};

/// An array whose contents move between the host and devices by themselves, and only when they must.
/// It is a shared handle: copies and views refer to the same storage, and a write through one is seen by all.
class FERRULE_API Tensor {
public:
    /// A tensor of zeros.
    static Tensor zeros(DType dtype, Shape shape);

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

    DType dtype() const { return dtype_; }
    const Shape& shape() const { return shape_; }
    /// Elements between neighbours along each axis.
    const Shape& strides() const { return strides_; }
    int rank() const { return static_cast<int>(shape_.size()); }
    /// The number of elements.
    std::int64_t size() const { return element_count(shape_); }
    /// True if the elements lie side by side in row-major order.
    bool is_contiguous() const;

    /// A view with another shape, in which one extent may be -1. Throws InvalidArgument unless this is contiguous.
    Tensor reshape(Shape shape) const;
    /// A view whose axis `i` is this tensor's axis `order[i]`.
    Tensor permute(const Axes& order) const;
    /// A view of every `step`th element in [begin, end) along one axis.
    Tensor slice(int axis, std::int64_t begin, std::int64_t end, std::int64_t step = 1) const;
    /// A read-only view that repeats this tensor as NumPy does.
    Tensor broadcast(const Shape& shape) const;
    /// A contiguous copy with storage of its own. May block.
    Tensor clone() const;

    /// Access for reading. Blocks until the contents are computed, and downloads them if the host lacks them.
    /// Throws InvalidArgument if `T` is not the element type.
    template <Element T>
    Access<const T> read() const {
        return Access<const T>(open(dtype_of<T>, detail::Intent::read));
    }
    /// Access for reading and writing. Work that was submitted earlier still sees the old contents.
    /// No program may take the tensor until the access has ended.
    template <Element T>
    Access<T> write() const {
        return Access<T>(open(dtype_of<T>, detail::Intent::write));
    }
    /// Like `write`, for a caller that sets every element: the old contents are not fetched.
    template <Element T>
    Access<T> overwrite() const {
        return Access<T>(open(dtype_of<T>, detail::Intent::overwrite));
    }

    /// A copy of the elements in row-major order. Blocks as `read` does.
    std::vector<std::byte> to_bytes() const;
    /// A copy of the elements in row-major order, of any type, as doubles. Blocks as `read` does.
    std::vector<double> to_doubles() const;

private:
    friend struct runtime::TensorAccess;
    Tensor() = default;
    static Tensor adopt(DType dtype, Shape shape, std::shared_ptr<void> data, std::size_t count);
    detail::HostView open(DType dtype, detail::Intent intent) const;

    std::shared_ptr<runtime::Storage> storage_;
    DType dtype_ = f32;
    Shape shape_;
    Shape strides_;
    std::int64_t offset_ = 0;
};

}  // namespace ferrule
