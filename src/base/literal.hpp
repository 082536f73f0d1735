#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "ferrule/dtype.hpp"

namespace ferrule {

/// One value of any element type, held exactly. Conversions follow the rules of `Op::cast`.
class Literal {
public:
    Literal() = default;

    template <class T>
        requires std::is_arithmetic_v<T>
    static Literal of(DType type, T value) {
        if constexpr (std::is_floating_point_v<T>) {
            return from_real(type, static_cast<double>(value));
        } else {
            return Literal(std::is_signed_v<T> ? i64 : u64, static_cast<std::uint64_t>(value)).to(type);
        }
    }
    /// Reads one element, which need not be aligned.
    static Literal load(DType type, const std::byte* element);
    void store(std::byte* element) const;

    DType type() const { return type_; }
    Literal to(DType type) const;
    double real() const;
    /// The value of a boolean or an integer of 8 bits or more. A u64 above the range wraps around.
    std::int64_t integer() const { return static_cast<std::int64_t>(bits_); }
    /// The bits of `real()` for a float or a storage type, else of `integer()`.
    std::uint64_t bits() const { return bits_; }

    /// Compares bits, so NaN equals itself and 0 differs from -0.
    friend bool operator==(const Literal&, const Literal&) = default;

private:
    Literal(DType type, std::uint64_t bits) : type_(type), bits_(bits) {}
    static Literal from_real(DType type, double value);

    DType type_ = f32;
    std::uint64_t bits_ = 0;
};

std::string to_string(const Literal& literal);

}  // namespace ferrule
