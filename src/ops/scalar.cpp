#include "ferrule/scalar.hpp"

#include "base/error.hpp"
#include "base/shape.hpp"
#include "ops/trace.hpp"

namespace ferrule {
namespace {

using ops::apply;
using ops::Trace;

/// The bitwise operators would take integers too.
Scalar truth(const Scalar& x) {
    Trace& trace = Trace::current();
    return trace.scalar(trace.use_as(x, boolean, "an operand of &&, || or !"));
}

}  // namespace

Scalar Index::operator[](int axis) const {
    return coordinates_[normalize_axis(axis, coordinates_.size())];
}

Scalar Value::operator[](const Index& index) const {
    Trace& trace = Trace::current();
    return trace.scalar(trace.add({.kind = ir::Statement::Kind::load,
                                   .type = dtype(),
                                   .number = trace.number_of_read(*this),
                                   .operands = trace.use_coordinates(index, rank())}));
}

Scalar cast(const Scalar& x, DType dtype) {
    Trace& trace = Trace::current();
    return trace.scalar(trace.convert(trace.use(x), dtype));
}

Scalar operator+(const Scalar& a, const Scalar& b) {
    return apply("operator +", Op::add, {a, b});
}

Scalar operator-(const Scalar& a, const Scalar& b) {
    return apply("operator -", Op::sub, {a, b});
}

Scalar operator*(const Scalar& a, const Scalar& b) {
    return apply("operator *", Op::mul, {a, b});
}

Scalar operator/(const Scalar& a, const Scalar& b) {
    return apply("operator /", Op::div, {a, b});
}

Scalar operator%(const Scalar& a, const Scalar& b) {
    return apply("operator %", Op::rem, {a, b});
}

Scalar operator-(const Scalar& x) {
    return apply("operator -", Op::neg, {x});
}

Scalar operator==(const Scalar& a, const Scalar& b) {
    return apply("operator ==", Op::equal, {a, b});
}

Scalar operator!=(const Scalar& a, const Scalar& b) {
    return !(a == b);
}

Scalar operator<(const Scalar& a, const Scalar& b) {
    return apply("operator <", Op::less, {a, b});
}

Scalar operator<=(const Scalar& a, const Scalar& b) {
    return apply("operator <=", Op::less_equal, {a, b});
}

Scalar operator>(const Scalar& a, const Scalar& b) {
    return apply("operator >", Op::less, {b, a});
}

Scalar operator>=(const Scalar& a, const Scalar& b) {
    return apply("operator >=", Op::less_equal, {b, a});
}

Scalar operator&&(const Scalar& a, const Scalar& b) {
    return truth(a) & truth(b);
}

Scalar operator||(const Scalar& a, const Scalar& b) {
    return truth(a) | truth(b);
}

Scalar operator!(const Scalar& x) {
    return ~truth(x);
}

Scalar operator&(const Scalar& a, const Scalar& b) {
    return apply("operator &", Op::bit_and, {a, b});
}

Scalar operator|(const Scalar& a, const Scalar& b) {
    return apply("operator |", Op::bit_or, {a, b});
}

Scalar operator^(const Scalar& a, const Scalar& b) {
    return apply("operator ^", Op::bit_xor, {a, b});
}

Scalar operator~(const Scalar& x) {
    return apply("operator ~", Op::bit_not, {x});
}

Scalar operator<<(const Scalar& x, const Scalar& count) {
    return apply("operator <<", Op::shift_left, {x, count});
}

Scalar operator>>(const Scalar& x, const Scalar& count) {
    return apply("operator >>", Op::shift_right, {x, count});
}

Scalar where(const Scalar& condition, const Scalar& a, const Scalar& b) {
    return apply("where", Op::select, {condition, a, b});
}

Scalar minimum(const Scalar& a, const Scalar& b) {
    return apply("minimum", Op::min, {a, b});
}

Scalar maximum(const Scalar& a, const Scalar& b) {
    return apply("maximum", Op::max, {a, b});
}

Scalar clip(const Scalar& x, const Scalar& low, const Scalar& high) {
    return minimum(maximum(x, low), high);
}

Scalar pow(const Scalar& a, const Scalar& b) {
    return apply("pow", Op::pow, {a, b});
}

Scalar atan2(const Scalar& y, const Scalar& x) {
    return apply("atan2", Op::atan2, {y, x});
}

Scalar abs(const Scalar& x) {
    return apply("abs", Op::abs, {x});
}

Scalar floor(const Scalar& x) {
    return apply("floor", Op::floor, {x});
}

Scalar ceil(const Scalar& x) {
    return apply("ceil", Op::ceil, {x});
}

Scalar round(const Scalar& x) {
    return apply("round", Op::round, {x});
}

Scalar sqrt(const Scalar& x) {
    return apply("sqrt", Op::sqrt, {x});
}

Scalar exp(const Scalar& x) {
    return apply("exp", Op::exp, {x});
}

Scalar expm1(const Scalar& x) {
    return apply("expm1", Op::expm1, {x});
}

Scalar log(const Scalar& x) {
    return apply("log", Op::log, {x});
}

Scalar log1p(const Scalar& x) {
    return apply("log1p", Op::log1p, {x});
}

Scalar sin(const Scalar& x) {
    return apply("sin", Op::sin, {x});
}

Scalar cos(const Scalar& x) {
    return apply("cos", Op::cos, {x});
}

Scalar tan(const Scalar& x) {
    return apply("tan", Op::tan, {x});
}

Scalar asin(const Scalar& x) {
    return apply("asin", Op::asin, {x});
}

Scalar acos(const Scalar& x) {
    return apply("acos", Op::acos, {x});
}

Scalar atan(const Scalar& x) {
    return apply("atan", Op::atan, {x});
}

Scalar sinh(const Scalar& x) {
    return apply("sinh", Op::sinh, {x});
}

Scalar cosh(const Scalar& x) {
    return apply("cosh", Op::cosh, {x});
}

Scalar tanh(const Scalar& x) {
    return apply("tanh", Op::tanh, {x});
}

Scalar asinh(const Scalar& x) {
    return apply("asinh", Op::asinh, {x});
}

Scalar acosh(const Scalar& x) {
    return apply("acosh", Op::acosh, {x});
}

Scalar atanh(const Scalar& x) {
    return apply("atanh", Op::atanh, {x});
}

Scalar erf(const Scalar& x) {
    return apply("erf", Op::erf, {x});
}

}  // namespace ferrule
