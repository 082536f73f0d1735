#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include "base/op.hpp"

// The meaning of each `Op` on one element, without undefined behaviour.

namespace ferrule::cpu {

template <Op op, std::floating_point T>
T apply(T a, T b) {
    switch (op) {
    case Op::to_bits: return a;  // A strip is only bytes, so a copy changes its type.
    case Op::neg: return -a;
    case Op::abs: return std::abs(a);
    case Op::floor: return std::floor(a);
    case Op::ceil: return std::ceil(a);
    case Op::round: return std::nearbyint(a);
    case Op::sqrt: return std::sqrt(a);
    case Op::exp: return std::exp(a);
    case Op::expm1: return std::expm1(a);
    case Op::log: return std::log(a);
    case Op::log1p: return std::log1p(a);
    case Op::sin: return std::sin(a);
    case Op::cos: return std::cos(a);
    case Op::tan: return std::tan(a);
    case Op::asin: return std::asin(a);
    case Op::acos: return std::acos(a);
    case Op::atan: return std::atan(a);
    case Op::sinh: return std::sinh(a);
    case Op::cosh: return std::cosh(a);
    case Op::tanh: return std::tanh(a);
    case Op::asinh: return std::asinh(a);
    case Op::acosh: return std::acosh(a);
    case Op::atanh: return std::atanh(a);
    case Op::erf: return std::erf(a);
    case Op::add: return a + b;
    case Op::sub: return a - b;
    case Op::mul: return a * b;
    case Op::div: return a / b;
    case Op::rem: return std::fmod(a, b);
    case Op::min: return a < b || std::isnan(a) ? a : b;
    case Op::max: return a > b || std::isnan(a) ? a : b;
    case Op::pow: return std::pow(a, b);
    default: return std::atan2(a, b);
    }
}

template <Op op, std::integral T>
T apply(T a, T b) {
    using Bits = std::make_unsigned_t<T>;
    const auto x = static_cast<Bits>(a);
    const auto y = static_cast<Bits>(b);
    const bool negative = std::is_signed_v<T> && (x >> ((8 * sizeof(T)) - 1)) != 0;
    // The least integer divided by -1 would trap.
    const bool by_minus_one = std::is_signed_v<T> && y == ~Bits{0};
    const bool shifts_all_out = y >= 8 * sizeof(T);
    switch (op) {
    case Op::from_bits: return a;
    case Op::neg: return static_cast<T>(-x);
    case Op::abs: return static_cast<T>(negative ? -x : x);
    case Op::bit_not: return static_cast<T>(~x);
    case Op::add: return static_cast<T>(x + y);
    case Op::sub: return static_cast<T>(x - y);
    case Op::mul: return static_cast<T>(x * y);
    case Op::div:
        if (by_minus_one) return static_cast<T>(-x);
        return b == 0 ? 0 : a / b;
    case Op::rem: return b == 0 || by_minus_one ? 0 : a % b;
    case Op::min: return a < b ? a : b;
    case Op::max: return a > b ? a : b;
    case Op::bit_and: return static_cast<T>(x & y);
    case Op::bit_or: return static_cast<T>(x | y);
    case Op::bit_xor: return static_cast<T>(x ^ y);
    case Op::shift_left: return shifts_all_out ? 0 : static_cast<T>(x << y);
    default:
        if (shifts_all_out) return static_cast<T>(negative ? ~Bits{0} : 0);
        return a >> y;
    }
}

template <class To, class From>
To convert(From value) {
    if constexpr (!std::is_arithmetic_v<From>) {
        return convert<To>(static_cast<float>(value));
    } else if constexpr (!std::is_arithmetic_v<To>) {
        return To(static_cast<float>(value));
    } else if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To> && !std::is_same_v<To, bool>) {
        using Limits = std::numeric_limits<To>;
        if (std::isnan(value)) return 0;
        if (value <= static_cast<From>(Limits::min())) return Limits::min();
        return value >= static_cast<From>(Limits::max()) ? Limits::max() : static_cast<To>(value);
    } else {
        return static_cast<To>(value);
    }
}

}  // namespace ferrule::cpu
