#include "base/dtype.hpp"

#include <array>
#include <bit>
#include <cmath>

namespace ferrule {

std::size_t size_of(DType type) {
    return dispatch(type, []<class T>(std::type_identity<T>) { return sizeof(T); });
}

std::string_view to_string(DType type) {
    static constexpr std::array names{"boolean", "i8",       "u8",         "i16",    "u16",        "i32",
                                      "u32",     "i64",      "u64",        "f16",    "bf16",       "f32",
                                      "f64",     "f8e4m3fn", "f8e4m3fnuz", "f8e5m2", "f8e5m2fnuz", "f8e8m0",
                                      "f4e2m1",  "i4",       "u4",         "i2",     "u2"};
    static_assert(names.size() == static_cast<std::size_t>(u2) + 1);
    return names.at(static_cast<std::size_t>(type));
}

bool is_float(DType type) {
    return is_half(type) || type == f32 || type == f64;
}

bool is_integer(DType type) {
    return type >= i8 && type <= u64;
}

bool is_storage_type(DType type) {
    return type > f64;
}

int bit_width(DType type) {
    if (type == i2 || type == u2) return 2;
    return type >= f4e2m1 ? 4 : 8 * static_cast<int>(size_of(type));
}

namespace {

/// Drops the low `count` bits, rounding to nearest with ties to even.
std::uint32_t round_off(std::uint32_t bits, unsigned count) {
    return (bits + (1U << (count - 1)) - 1 + ((bits >> count) & 1U)) >> count;
}

constexpr std::uint32_t half_exponent_shift = (127U - 15U) << 23U;

std::uint32_t half_magnitude(float magnitude) {
    if (std::isnan(magnitude)) return 0x7E00;
    if (magnitude >= 0x1p16F) return 0x7C00;
    if (magnitude >= 0x1p-14F) return round_off(std::bit_cast<std::uint32_t>(magnitude) - half_exponent_shift, 13);
    // Floats in [0.5, 1) are 2^-24 apart, as subnormal halves are, so the addition does the rounding.
    return std::bit_cast<std::uint32_t>(magnitude + 0.5F) - std::bit_cast<std::uint32_t>(0.5F);
}

}  // namespace

Float16::Float16(float value)
    : bits(static_cast<std::uint16_t>((std::signbit(value) ? 0x8000U : 0U) | half_magnitude(std::fabs(value)))) {}

Float16::operator float() const {
    const std::uint32_t magnitude = bits & 0x7FFFU;
    const std::uint32_t exponent = magnitude >= 0x7C00 ? 2 * half_exponent_shift : half_exponent_shift;
    const float result = magnitude < 0x0400 ? static_cast<float>(magnitude) * 0x1p-24F
                                            : std::bit_cast<float>((magnitude << 13U) + exponent);
    return (bits & 0x8000U) != 0 ? -result : result;
}

BFloat16::BFloat16(float value)
    : bits(static_cast<std::uint16_t>(std::isnan(value) ? 0x7FC0
                                                        : round_off(std::bit_cast<std::uint32_t>(value), 16))) {}

BFloat16::operator float() const {
    return std::bit_cast<float>(static_cast<std::uint32_t>(bits) << 16U);
}

}  // namespace ferrule
