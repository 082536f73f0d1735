#pragma once

#include <cstdint>
#include <type_traits>

namespace ferrule {

/// Division that rounds down, for either sign.
constexpr std::int64_t floor_div(std::int64_t a, std::int64_t b) {
    return a / b - (a % b != 0 && (a < 0) != (b < 0) ? 1 : 0);
}

/// Division that rounds up, for `a >= 0` and `b > 0`.
template <class T>
constexpr T ceil_div(T a, std::type_identity_t<T> b) {
    return (a + b - 1) / b;
}

template <class T>
constexpr T round_up(T a, std::type_identity_t<T> multiple) {
    return ceil_div(a, multiple) * multiple;
}

}  // namespace ferrule
