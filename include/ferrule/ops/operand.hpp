#pragma once

#include <concepts>
#include <cstdint>
#include <variant>

#include "ferrule/graph.hpp"

namespace ferrule {

/// A C++ number, held exactly, that takes the element type of the tensor it meets. It is rounded for a float type; for
/// any other, an operator throws InvalidArgument unless the type holds the number exactly.
class Number {
public:
    template <std::floating_point T>
    Number(T number) : value_(static_cast<double>(number)) {}
    template <std::signed_integral T>
    Number(T number) : value_(static_cast<std::int64_t>(number)) {}
    template <std::unsigned_integral T>
    Number(T number) : value_(static_cast<std::uint64_t>(number)) {}

    const std::variant<double, std::int64_t, std::uint64_t>& get() const { return value_; }

private:
    std::variant<double, std::int64_t, std::uint64_t> value_;
};

/// An operand of an elementwise operator: a value or a number. At least one operand of each call must be a value.
class Operand {
public:
    Operand(Value value) : content_(std::move(value)) {}
    template <std::convertible_to<Number> T>
    Operand(T number) : content_(Number(number)) {}

    /// Null for a number.
    const Value* value() const { return std::get_if<Value>(&content_); }
    /// Null for a value.
    const Number* number() const { return std::get_if<Number>(&content_); }

private:
    std::variant<Value, Number> content_;
};

}  // namespace ferrule
