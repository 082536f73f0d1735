#include "base/literal.hpp"

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include <fmt/core.h>

#include "base/dtype.hpp"

namespace ferrule {
namespace {

template <class T>
T saturate(double value) {
    using Limits = std::numeric_limits<T>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<double>(Limits::min())) return Limits::min();
    return value >= static_cast<double>(Limits::max()) ? Limits::max() : static_cast<T>(value);
}

bool is_held_as_real(DType type) {
    return is_float(type) || is_storage_type(type);
}

/// Halves convert only to and from `float`.
template <class T>
using Via = std::conditional_t<std::is_arithmetic_v<T>, T, float>;

}  // namespace

Literal Literal::from_real(DType type, double value) {
    if (is_storage_type(type)) {
        const auto code = static_cast<std::byte>(detail::encode(type, value));
        return load(type, &code);
    }
    return {type, dispatch(type, [value]<class T>(std::type_identity<T>) {
                if constexpr (std::is_same_v<T, bool>) {
                    return static_cast<std::uint64_t>(value != 0);
                } else if constexpr (std::is_integral_v<T>) {
                    return static_cast<std::uint64_t>(saturate<T>(value));
                } else {
                    const T rounded(static_cast<Via<T>>(value));
                    return std::bit_cast<std::uint64_t>(static_cast<double>(static_cast<Via<T>>(rounded)));
                }
            })};
}

Literal Literal::load(DType type, const std::byte* element) {
    if (type == boolean) return {boolean, *element != std::byte{0} ? 1U : 0U};
    if (is_storage_type(type)) {
        return {type, std::bit_cast<std::uint64_t>(double{detail::decode(type, static_cast<std::uint8_t>(*element))})};
    }
    return dispatch(type, [&]<class T>(std::type_identity<T>) {
        T value{};
        std::memcpy(static_cast<void*>(&value), element, sizeof value);
        if constexpr (std::is_integral_v<T>) {
            return Literal(type, static_cast<std::uint64_t>(value));
        } else {
            return Literal(type, std::bit_cast<std::uint64_t>(static_cast<double>(static_cast<Via<T>>(value))));
        }
    });
}

void Literal::store(std::byte* element) const {
    if (is_storage_type(type_)) {
        *element = static_cast<std::byte>(detail::encode(type_, real()));
        return;
    }
    dispatch(type_, [&]<class T>(std::type_identity<T>) {
        const T value(std::is_integral_v<T> ? static_cast<Via<T>>(bits_) : static_cast<Via<T>>(real()));
        std::memcpy(element, &value, sizeof value);
    });
}

Literal Literal::to(DType type) const {
    if (is_sub_byte_integer(type) && !is_held_as_real(type_)) return from_real(type, to(i32).real());
    if (is_sub_byte_integer(type_) && is_integer(type)) return of(type, static_cast<int>(real()));
    if (type == f32 && !is_held_as_real(type_)) {
        // By way of a double, a long integer would be rounded twice.
        return from_real(f32, type_ == u64 ? static_cast<float>(bits_) : static_cast<float>(integer()));
    }
    if (is_held_as_real(type_) || is_held_as_real(type)) return from_real(type, real());
    return {type, dispatch(type, [&]<class T>(std::type_identity<T>) {
                return static_cast<std::uint64_t>(static_cast<Via<T>>(bits_));
            })};
}

double Literal::real() const {
    if (is_held_as_real(type_)) return std::bit_cast<double>(bits_);
    return type_ == u64 ? static_cast<double>(bits_) : static_cast<double>(integer());
}

std::string to_string(const Literal& literal) {
    if (is_held_as_real(literal.type())) return fmt::format("{}", literal.real());
    return literal.type() == u64 ? std::to_string(literal.bits()) : std::to_string(literal.integer());
}

}  // namespace ferrule
