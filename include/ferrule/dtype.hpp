#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include "ferrule/export.hpp"

namespace ferrule {

/// The type of a tensor's elements. A `boolean` takes one byte, 0 or 1.
///
/// Those after `f64` are *storage types*: they can be moved about, cast and dequantised, but have no arithmetic. In a
/// `Tensor` each element of one takes a whole byte, of which it uses the low bits, so that views and strides work as
/// for any other type. Large constants of a graph are packed.
enum class DType : std::uint8_t {
    boolean,
    i8,
    u8,
    i16,
    u16,
    i32,
    u32,
    i64,
    u64,
    f16,
    bf16,
    f32,
    f64,
    f8e4m3fn,    ///< Up to 448, with NaN but no infinity.
    f8e4m3fnuz,  ///< Up to 240, with NaN in the place of -0 and no infinity.
    f8e5m2,      ///< Up to 57344, with NaN and infinity.
    f8e5m2fnuz,  ///< Up to 57344, with NaN in the place of -0 and no infinity.
    f8e8m0,      ///< The powers of two from 2^-127 to 2^127, and NaN.
    f4e2m1,      ///< 0, 0.5, 1, 1.5, 2, 3, 4 and 6, with either sign.
    i4,
    u4,
    i2,
    u2,
};
using enum DType;

/// Bytes in one element.
FERRULE_API std::size_t size_of(DType type);
/// The enumerator's name, such as "f32".
FERRULE_API std::string_view to_string(DType type);
/// True for f16, bf16, f32 and f64.
FERRULE_API bool is_float(DType type);
/// True for the integers of 8 to 64 bits.
FERRULE_API bool is_integer(DType type);
/// True for the floats of 8 and 4 bits, and the integers of 4 and 2.
FERRULE_API bool is_storage_type(DType type);
/// The bits of an element that count: fewer than `8 * size_of(type)` only for `f4e2m1` and the integers after it.
FERRULE_API int bit_width(DType type);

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

namespace detail {
FERRULE_API std::uint8_t encode(DType storage_type, double value);
FERRULE_API float decode(DType storage_type, std::uint8_t code);
}  // namespace detail

/// An element of a storage type, such as `Code<f8e4m3fn>` or `Code<i4>`.
template <DType Type>
    requires(Type > f64)
struct Code {
    static constexpr DType dtype = Type;
    std::uint8_t bits = 0;

    Code() = default;
    /// Converts as the operator `cast` does.
    explicit Code(float value) : bits(detail::encode(Type, value)) {}
    explicit operator float() const { return detail::decode(Type, bits); }
};

/// A C++ type that can be a tensor's element.
template <class T>
concept Element = (std::is_arithmetic_v<T> && sizeof(T) <= 8) || std::is_same_v<T, Float16> ||
                  std::is_same_v<T, BFloat16> || std::is_same_v<T, Code<T::dtype>>;

/// The element type that matches a C++ type.
template <Element T>
inline constexpr DType dtype_of = [] {
    if constexpr (requires { T::dtype; }) return T::dtype;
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
