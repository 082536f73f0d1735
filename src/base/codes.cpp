#include "base/codes.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/literal.hpp"

namespace ferrule {
namespace {

constexpr float not_a_number = std::numeric_limits<float>::quiet_NaN();

unsigned mask_of(DType type) {
    return (1U << static_cast<unsigned>(bit_width(type))) - 1;
}

unsigned encode_float(const FloatFormat& format, double value) {
    if (std::isnan(value)) return format.nan.value_or(0);
    const double magnitude = std::min(std::abs(value), 0x1p32);
    const int exponent = std::max(std::ilogb(magnitude), 1 - format.bias);
    // The count of steps includes the hidden bit, so rounding up carries into the exponent.
    const auto steps = static_cast<int>(std::nearbyint(std::ldexp(magnitude, format.mantissa_bits - exponent)));
    const unsigned code =
        std::min<unsigned>(((exponent + format.bias - 1) << format.mantissa_bits) + steps, format.largest);
    return std::signbit(value) && (code != 0 || format.has_negative_zero()) ? code | format.sign_bit : code;
}

float decode_float(const FloatFormat& format, unsigned code) {
    const unsigned magnitude = code & (format.sign_bit - 1);
    const int exponent = std::max(static_cast<int>(magnitude) >> format.mantissa_bits, 1);
    const int steps = static_cast<int>(magnitude) - ((exponent - 1) << format.mantissa_bits);
    float value = std::ldexp(static_cast<float>(steps), exponent - format.bias - format.mantissa_bits);
    if (magnitude > format.largest || code == format.nan) value = not_a_number;
    if (magnitude == format.infinity) value = std::numeric_limits<float>::infinity();
    return code == magnitude ? value : -value;
}

unsigned encode_power(double value) {
    if (std::isnan(value)) return 255;
    const double magnitude = std::clamp(std::abs(value), 0x1p-127, 0x1p127);
    return std::ilogb(std::nextafter(magnitude, 0.0)) + 128;
}

}  // namespace

FloatFormat format_of(DType type) {
    switch (type) {
    case f16:
        return {
            .mantissa_bits = 10, .bias = 15, .largest = 0x7BFF, .infinity = 0x7C00, .nan = 0x7E00, .sign_bit = 0x8000};
    case bf16:
        return {
            .mantissa_bits = 7, .bias = 127, .largest = 0x7F7F, .infinity = 0x7F80, .nan = 0x7FC0, .sign_bit = 0x8000};
    case f8e4m3fn: return {.mantissa_bits = 3, .bias = 7, .largest = 0x7E, .nan = 0x7F, .sign_bit = 0x80};
    case f8e4m3fnuz: return {.mantissa_bits = 3, .bias = 8, .largest = 0x7F, .nan = 0x80, .sign_bit = 0x80};
    case f8e5m2:
        return {.mantissa_bits = 2, .bias = 15, .largest = 0x7B, .infinity = 0x7C, .nan = 0x7E, .sign_bit = 0x80};
    case f8e5m2fnuz: return {.mantissa_bits = 2, .bias = 16, .largest = 0x7F, .nan = 0x80, .sign_bit = 0x80};
    case f4e2m1: return {.mantissa_bits = 1, .bias = 1, .largest = 0x7, .sign_bit = 0x8};
    default: fail("{} is not a narrow float with a mantissa", to_string(type));
    }
}

std::uint8_t detail::encode(DType storage_type, double value) {
    if (is_sub_byte_integer(storage_type)) return Literal::of(i32, value).bits() & mask_of(storage_type);
    return storage_type == f8e8m0 ? encode_power(value) : encode_float(format_of(storage_type), value);
}

float detail::decode(DType storage_type, std::uint8_t code) {
    const unsigned mask = mask_of(storage_type);
    const unsigned bits = code & mask;
    if (storage_type == f8e8m0) return code == 255 ? not_a_number : std::ldexp(1.0F, code - 127);
    if (!is_sub_byte_integer(storage_type)) return decode_float(format_of(storage_type), bits);
    const bool is_negative = (storage_type == i4 || storage_type == i2) && bits > mask / 2;
    return static_cast<float>(bits) - (is_negative ? static_cast<float>(mask + 1) : 0.0F);
}

std::size_t packed_size(DType type, std::size_t count) {
    const std::size_t in_a_byte = 8 / bit_width(type);
    return in_a_byte > 1 ? (count + in_a_byte - 1) / in_a_byte : count * size_of(type);
}

std::vector<std::byte> pack_codes(DType type, std::span<const std::byte> codes) {
    const std::size_t width = bit_width(type);
    const auto mask = static_cast<std::byte>(mask_of(type));
    std::vector<std::byte> packed(packed_size(type, codes.size()));
    for (std::size_t i = 0; i < codes.size(); ++i) packed[i * width / 8] |= (codes[i] & mask) << (i * width % 8);
    return packed;
}

std::vector<std::byte> unpack_codes(DType type, std::span<const std::byte> packed, std::size_t count) {
    require(packed.size() == packed_size(type, count), "{} elements of {} take {} bytes, but {} were given", count,
            to_string(type), packed_size(type, count), packed.size());
    const std::size_t width = bit_width(type);
    const auto mask = static_cast<std::byte>(mask_of(type));
    std::vector<std::byte> codes(count);
    for (std::size_t i = 0; i < count; ++i) codes[i] = (packed[i * width / 8] >> (i * width % 8)) & mask;
    return codes;
}

}  // namespace ferrule
