#pragma once

#include "ferrule/ops/conversion.hpp"
#include "ferrule/ops/operand.hpp"

namespace ferrule {

/// Elementwise arithmetic. Integers wrap around. Their division rounds toward zero, and gives 0 for a divisor of 0.
/// @{
FERRULE_API Value operator+(const Operand& a, const Operand& b);
FERRULE_API Value operator-(const Operand& a, const Operand& b);
FERRULE_API Value operator*(const Operand& a, const Operand& b);
FERRULE_API Value operator/(const Operand& a, const Operand& b);
FERRULE_API Value operator-(const Value& x);
/// @}

/// The remainder that has the sign of `a`, as in C.
FERRULE_API Value fmod(const Operand& a, const Operand& b);
/// The remainder that has the sign of `b`, as in Python.
FERRULE_API Value mod(const Operand& a, const Operand& b);
/// `a` to the power `b`. For integers, the result of a negative power rounds toward zero, and one that overflows
/// is unspecified.
FERRULE_API Value pow(const Operand& a, const Operand& b);
/// The smaller element of each pair, or NaN if either is.
FERRULE_API Value minimum(const Operand& a, const Operand& b);
/// The larger element of each pair, or NaN if either is.
FERRULE_API Value maximum(const Operand& a, const Operand& b);
/// `minimum(maximum(x, low), high)`.
FERRULE_API Value clip(const Value& x, const Operand& low, const Operand& high);
/// The magnitude.
FERRULE_API Value abs(const Value& x);
/// -1, 0 or 1. NaN stays.
FERRULE_API Value sign(const Value& x);
/// `x * x`.
FERRULE_API Value square(const Value& x);
/// Rounds floats to the nearest whole number, with ties to even.
FERRULE_API Value round(const Value& x);
/// `1 / sqrt(x)`.
FERRULE_API Value rsqrt(const Value& x);

/// The functions of <cmath>, for floats.
/// @{
FERRULE_API Value floor(const Value& x);
FERRULE_API Value ceil(const Value& x);
FERRULE_API Value sqrt(const Value& x);
FERRULE_API Value exp(const Value& x);
FERRULE_API Value expm1(const Value& x);
FERRULE_API Value log(const Value& x);
FERRULE_API Value log1p(const Value& x);
FERRULE_API Value sin(const Value& x);
FERRULE_API Value cos(const Value& x);
FERRULE_API Value tan(const Value& x);
FERRULE_API Value asin(const Value& x);
FERRULE_API Value acos(const Value& x);
FERRULE_API Value atan(const Value& x);
FERRULE_API Value atan2(const Operand& y, const Operand& x);
FERRULE_API Value sinh(const Value& x);
FERRULE_API Value cosh(const Value& x);
FERRULE_API Value tanh(const Value& x);
FERRULE_API Value asinh(const Value& x);
FERRULE_API Value acosh(const Value& x);
FERRULE_API Value atanh(const Value& x);
FERRULE_API Value erf(const Value& x);
/// @}

}  // namespace ferrule
