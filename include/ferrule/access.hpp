#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <span>
#include <utility>

#include "ferrule/event.hpp"
#include "ferrule/native.hpp"

namespace ferrule {

namespace runtime {
struct View;
struct TensorAccess;
}  // namespace runtime

/// What an access will do with a tensor's elements.
enum class Intent : std::uint8_t {
    read,
    write,      ///< read and write
    overwrite,  ///< set every element, so that the old contents need not be fetched
};

namespace detail {

/// Ends an access when it is destroyed.
class FERRULE_API OpenView {
public:
    OpenView(std::shared_ptr<const runtime::View> view, Intent intent, bool native)
        : view_(std::move(view)), intent_(intent), native_(native) {}
    OpenView(OpenView&& other) noexcept = default;
    OpenView& operator=(OpenView&& other) noexcept;
    ~OpenView();

    const runtime::View& view() const { return *view_; }

private:
    std::shared_ptr<const runtime::View> view_;
    Intent intent_;
    bool native_;
};

/// The untyped part of an `Access`.
class FERRULE_API HostView {
public:
    HostView(OpenView open, std::byte* data);

    std::byte* data() const { return data_; }
    std::int64_t size() const { return size_; }
    /// Elements from `data()` to the element at a row-major position. Throws InvalidArgument if it is out of range.
    std::int64_t locate(std::int64_t position) const {
        return contiguous_ && position >= 0 && position < size_ ? position : locate_strided(position);
    }
    std::int64_t locate(std::span<const std::int64_t> coordinates) const;
    void require_contiguous() const;

private:
    std::int64_t locate_strided(std::int64_t position) const;

    OpenView open_;
    std::byte* data_;
    std::int64_t size_;
    bool contiguous_;
};

}  // namespace detail

/// A tensor's elements on the host, for as long as this object lives. It keeps the storage alive, and can be moved.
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

/// A tensor's memory on a device, for the application's own kernels and copies. It keeps the storage alive.
///
/// The application's work must wait for `ready()`. By the time that this object is destroyed, that work must have
/// ended, or have been submitted to the queue or stream that Ferrule adopted.
class NativeAccess {
public:
    /// Where the tensor's first element is. The others follow by the tensor's strides.
    const NativeBuffer& buffer() const& { return buffer_; }
    /// The memory would outlive the access.
    const NativeBuffer& buffer() const&& = delete;
    /// When the memory holds the contents, and Ferrule's earlier work on it has ended.
    const Event& ready() const { return ready_; }

private:
    friend class Tensor;
    NativeAccess(detail::OpenView open, NativeBuffer buffer, Event ready)
        : open_(std::move(open)), buffer_(buffer), ready_(std::move(ready)) {}

    detail::OpenView open_;
    NativeBuffer buffer_;
    Event ready_;
};

}  // namespace ferrule
