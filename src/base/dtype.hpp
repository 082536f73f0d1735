#pragma once

#include <type_traits>

#include "ferrule/dtype.hpp"

namespace ferrule {

constexpr bool is_half(DType type) {
    return type == f16 || type == bf16;
}

constexpr bool is_unsigned(DType type) {
    return type == u8 || type == u16 || type == u32 || type == u64;
}

/// True for i4, u4, i2 and u2.
constexpr bool is_sub_byte_integer(DType type) {
    return type >= i4;
}

/// The type in which a kernel holds and computes values of `type`: f32 for halves, i32 for narrower integers.
constexpr DType arithmetic_type(DType type) {
    if (is_half(type)) return f32;
    return type == i8 || type == u8 || type == i16 || type == u16 ? i32 : type;
}

/// Calls `function(std::type_identity<T>{})` with the C++ type that stores `type`: for a storage type, its code.
template <class Function>
decltype(auto) dispatch(DType type, Function&& function) {
    switch (type) {
    case boolean: return function(std::type_identity<bool>{});
    case i8: return function(std::type_identity<std::int8_t>{});
    case i16: return function(std::type_identity<std::int16_t>{});
    case u16: return function(std::type_identity<std::uint16_t>{});
    case i32: return function(std::type_identity<std::int32_t>{});
    case u32: return function(std::type_identity<std::uint32_t>{});
    case i64: return function(std::type_identity<std::int64_t>{});
    case u64: return function(std::type_identity<std::uint64_t>{});
    case f16: return function(std::type_identity<Float16>{});
    case bf16: return function(std::type_identity<BFloat16>{});
    case f32: return function(std::type_identity<float>{});
    case f64: return function(std::type_identity<double>{});
    default: return function(std::type_identity<std::uint8_t>{});
    }
}

}  // namespace ferrule
