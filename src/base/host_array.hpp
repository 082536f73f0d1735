#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "base/literal.hpp"
#include "ferrule/shape.hpp"

namespace ferrule {

/// An immutable row-major array in host memory. Copies share the elements, which need not be aligned: they may lie in a
/// mapped file.
class HostArray {
public:
    /// Refers to `bytes`, which `owner` keeps alive. Throws InvalidArgument if the shape has another size.
    HostArray(DType dtype, Shape shape, std::span<const std::byte> bytes, std::shared_ptr<const void> owner);
    HostArray(DType dtype, Shape shape, std::vector<std::byte> bytes);
    /// An array of rank 0.
    explicit HostArray(Literal scalar);

    template <Element T>
    static HostArray copy_of(const std::vector<T>& values, Shape shape) {
        const auto bytes = std::as_bytes(std::span(values));
        return {dtype_of<T>, std::move(shape), {bytes.begin(), bytes.end()}};
    }

    DType dtype() const { return dtype_; }
    const Shape& shape() const { return shape_; }
    std::int64_t size() const { return element_count(shape_); }
    std::span<const std::byte> bytes() const { return bytes_; }
    /// The element at a row-major position.
    Literal at(std::int64_t position) const;
    HostArray reshaped(Shape shape) const { return {dtype_, std::move(shape), bytes_, owner_}; }

private:
    HostArray(DType dtype, Shape shape, const std::shared_ptr<std::vector<std::byte>>& owner)
        : HostArray(dtype, std::move(shape), *owner, owner) {}

    DType dtype_;
    Shape shape_;
    std::span<const std::byte> bytes_;
    std::shared_ptr<const void> owner_;
};

}  // namespace ferrule
