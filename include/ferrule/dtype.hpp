#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "ferrule/export.hpp"

namespace ferrule {

/// The type of a tensor's elements. A `boolean` takes one byte, 0 or 1.
enum class DType : std::uint8_t { boolean, i8, u8, i16, u16, i32, u32, i64, u64, f16, bf16, f32, f64 };
using enum DType;

/// Bytes in one element.
FERRULE_API std::size_t size_of(DType type);
/// The enumerator's name, such as "f32".
FERRULE_API std::string_view to_string(DType type);
/// True for f16, bf16, f32 and f64.
FERRULE_API bool is_float(DType type);

/// An IEEE half-precision element. It is for storage only: convert to `float` to compute.
struct FERRULE_API Float16 {
    std::uint16_t bits = 0;

    Float16() = default;
    /// Rounds to nearest, ties to even.
    explicit Float16(float value);
    explicit operator float() const;
};

/// A bfloat16 element. It is for storage only: convert to `float` to compute.
struct FERRULE_API BFloat16 {
    std::uint16_t bits = 0;

    BFloat16() = default;
    /// Rounds to nearest, ties to even.
    explicit BFloat16(float value);
    explicit operator float() const;
};

/// A C++ type that can be a tensor's element.
template <class T>
concept Element =
    (std::is_arithmetic_v<T> && sizeof(T) <= 8) || std::is_same_v<T, Float16> || std::is_same_v<T, BFloat16>;

/// The element type that matches a C++ type.
template <Element T>
inline constexpr DType dtype_of = [] {
    if (std::is_same_v<T, bool>) return boolean;
    if (std::is_same_v<T, Float16>) return f16;
    if (std::is_same_v<T, BFloat16>) return bf16;
    if (std::is_floating_point_v<T>) return sizeof(T) == 4 ? f32 : f64;
    if (sizeof(T) == 1) return std::is_signed_v<T> ? i8 : u8;
    if (sizeof(T) == 2) return std::is_signed_v<T> ? i16 : u16;
    if (sizeof(T) == 4) return std::is_signed_v<T> ? i32 : u32;
    return std::is_signed_v<T> ? i64 : u64;
}();

}  // namespace ferrule
