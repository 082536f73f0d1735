#include "base/host_array.hpp"

#include "base/error.hpp"

namespace ferrule {
namespace {

std::vector<std::byte> bytes_of(Literal scalar) {
    std::vector<std::byte> bytes(size_of(scalar.type()));
    scalar.store(bytes.data());
    return bytes;
}

}  // namespace

HostArray::HostArray(DType dtype, Shape shape, std::span<const std::byte> bytes, std::shared_ptr<const void> owner)
    : dtype_(dtype), shape_(std::move(shape)), bytes_(bytes), owner_(std::move(owner)) {
    const std::size_t needed = size() * size_of(dtype);
    if (bytes.size() != needed) {
        fail("{} {} takes {} bytes, but {} were given", to_string(dtype), to_string(shape_), needed, bytes.size());
    }
}

HostArray::HostArray(DType dtype, Shape shape, std::vector<std::byte> bytes)
    : HostArray(dtype, std::move(shape), std::make_shared<std::vector<std::byte>>(std::move(bytes))) {}

HostArray::HostArray(Literal scalar) : HostArray(scalar.type(), {}, bytes_of(scalar)) {}

Literal HostArray::at(std::int64_t position) const {
    return Literal::load(dtype_, bytes_.data() + (position * size_of(dtype_)));
}

}  // namespace ferrule
