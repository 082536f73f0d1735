#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <type_traits>
#include <variant>
#include <vector>

#include "ferrule/ops/operand.hpp"

// What a kernel's lambda computes with: see kernel.hpp. Every call here adds to the kernel that its thread is tracing,
// and throws InvalidArgument if there is none or if the types do not fit. None blocks or compiles.

namespace ferrule {

namespace detail {
struct TraceAccess;
}  // namespace detail

/// One number that a kernel will compute at each point. It may be used until the end of the lambda that made it: that
/// of the kernel, or that of the condition or loop it is in. Its arithmetic is that of the operators on a `Value`, so
/// element types never convert by themselves: see `cast`.
class FERRULE_API Scalar {
public:
    /// A number takes the type of the scalar that it meets. By itself a `float` is f32, a `double` f64, a `bool`
    /// boolean and any integer i64.
    template <std::convertible_to<Number> T>
        requires std::is_arithmetic_v<T>
    Scalar(T number) : content_(Number(number)), dtype_(own_type<T>()) {}
    /// The number that an extent has in each call. It takes a type as an integer does.
    Scalar(Extent extent) : content_(std::move(extent)), dtype_(i64) {}

    Scalar(const Scalar&) = default;
    Scalar(Scalar&&) = default;
    ~Scalar() = default;
    /// Gives the name to another scalar, at tracing. What changes while the kernel runs is a `Variable`.
    /// @{
    Scalar& operator=(const Scalar&) & = default;
    Scalar& operator=(Scalar&&) & = default;
    /// @}

    DType dtype() const { return dtype_; }

    /// The value is not known while the lambda runs. Use `where`, `if_then` or `loop_while`.
    explicit operator bool() const = delete;

private:
    friend struct detail::TraceAccess;

    struct Traced {
        std::uint64_t kernel;
        int statement;
    };

    Scalar(Traced traced, DType dtype) : content_(traced), dtype_(dtype) {}

    template <class T>
    static constexpr DType own_type() {
        if (std::is_floating_point_v<T>) return std::is_same_v<T, float> ? f32 : f64;
        return std::is_same_v<T, bool> ? boolean : i64;
    }

    std::variant<Traced, Number, Extent> content_;
    DType dtype_;
};

/// One coordinate for each axis, of any integer types: `x[i]`, `x[k + 1]`, `x[{row, column}]`.
class FERRULE_API Index {
public:
    template <std::convertible_to<Scalar> T>
    Index(T&& coordinate) : coordinates_{Scalar(std::forward<T>(coordinate))} {}
    Index(std::initializer_list<Scalar> coordinates) : coordinates_(coordinates) {}
    explicit Index(std::vector<Scalar> coordinates) : coordinates_(std::move(coordinates)) {}

    int rank() const { return static_cast<int>(coordinates_.size()); }
    /// The coordinate along one axis. A negative axis counts from the end.
    Scalar operator[](int axis) const;

private:
    std::vector<Scalar> coordinates_;
};

/// Converts as `cast` on a value does.
FERRULE_API Scalar cast(const Scalar& x, DType dtype);

/// Arithmetic. Integers wrap around. Their division rounds toward zero, their remainder has the sign of `a`, and both
/// give 0 for a divisor of 0.
/// @{
FERRULE_API Scalar operator+(const Scalar& a, const Scalar& b);
FERRULE_API Scalar operator-(const Scalar& a, const Scalar& b);
FERRULE_API Scalar operator*(const Scalar& a, const Scalar& b);
FERRULE_API Scalar operator/(const Scalar& a, const Scalar& b);
FERRULE_API Scalar operator%(const Scalar& a, const Scalar& b);
FERRULE_API Scalar operator-(const Scalar& x);
/// @}

/// Comparisons, which give booleans.
/// @{
FERRULE_API Scalar operator==(const Scalar& a, const Scalar& b);
FERRULE_API Scalar operator!=(const Scalar& a, const Scalar& b);
FERRULE_API Scalar operator<(const Scalar& a, const Scalar& b);
FERRULE_API Scalar operator<=(const Scalar& a, const Scalar& b);
FERRULE_API Scalar operator>(const Scalar& a, const Scalar& b);
FERRULE_API Scalar operator>=(const Scalar& a, const Scalar& b);
/// @}

/// Logic on booleans. Both operands are always computed, which is safe since no load or division can fail.
/// @{
FERRULE_API Scalar operator&&(const Scalar& a, const Scalar& b);
FERRULE_API Scalar operator||(const Scalar& a, const Scalar& b);
FERRULE_API Scalar operator!(const Scalar& x);
/// @}

/// Bitwise on integers. A count outside the type's width shifts every bit out.
/// @{
FERRULE_API Scalar operator&(const Scalar& a, const Scalar& b);
FERRULE_API Scalar operator|(const Scalar& a, const Scalar& b);
FERRULE_API Scalar operator^(const Scalar& a, const Scalar& b);
FERRULE_API Scalar operator~(const Scalar& x);
FERRULE_API Scalar operator<<(const Scalar& x, const Scalar& count);
FERRULE_API Scalar operator>>(const Scalar& x, const Scalar& count);
/// @}

/// As the operators of the same names on values.
/// @{
FERRULE_API Scalar where(const Scalar& condition, const Scalar& a, const Scalar& b);
FERRULE_API Scalar minimum(const Scalar& a, const Scalar& b);
FERRULE_API Scalar maximum(const Scalar& a, const Scalar& b);
FERRULE_API Scalar clip(const Scalar& x, const Scalar& low, const Scalar& high);
FERRULE_API Scalar abs(const Scalar& x);
/// @}

/// The functions of <cmath>, for floats. `round` takes ties to even.
/// @{
FERRULE_API Scalar floor(const Scalar& x);
FERRULE_API Scalar ceil(const Scalar& x);
FERRULE_API Scalar round(const Scalar& x);
FERRULE_API Scalar sqrt(const Scalar& x);
FERRULE_API Scalar pow(const Scalar& a, const Scalar& b);
FERRULE_API Scalar exp(const Scalar& x);
FERRULE_API Scalar expm1(const Scalar& x);
FERRULE_API Scalar log(const Scalar& x);
FERRULE_API Scalar log1p(const Scalar& x);
FERRULE_API Scalar sin(const Scalar& x);
FERRULE_API Scalar cos(const Scalar& x);
FERRULE_API Scalar tan(const Scalar& x);
FERRULE_API Scalar asin(const Scalar& x);
FERRULE_API Scalar acos(const Scalar& x);
FERRULE_API Scalar atan(const Scalar& x);
FERRULE_API Scalar atan2(const Scalar& y, const Scalar& x);
FERRULE_API Scalar sinh(const Scalar& x);
FERRULE_API Scalar cosh(const Scalar& x);
FERRULE_API Scalar tanh(const Scalar& x);
FERRULE_API Scalar asinh(const Scalar& x);
FERRULE_API Scalar acosh(const Scalar& x);
FERRULE_API Scalar atanh(const Scalar& x);
FERRULE_API Scalar erf(const Scalar& x);
/// @}

}  // namespace ferrule
