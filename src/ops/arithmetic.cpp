#include "ferrule/ops/arithmetic.hpp"

#include "base/dtype.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ops/lowering.hpp"
#include "ops/with_gradient.hpp"

namespace ferrule {
namespace {

using namespace ops;

Value unary(Op op, const Value& x) {
    return map(to_string(op), op, {x});
}

/// Whether an exponent is this one number, perhaps after a cast from another type.
bool is_constant(const Value& x, double number) {
    const ir::Node& node = producer(x);
    const auto* constant =
        (node.is<ir::Cast>() ? detail::GraphAccess::state(x.graph())->graph.producer(node.operands[0]) : node)
            .as<ir::Constant>();
    return constant != nullptr && x.rank() == 0 && constant->array.at(0).real() == number;
}

/// By squaring. From an exponent of 64 on, every base but 0, 1 and -1 overflows, and for those only its parity counts.
Value integer_power(Value base, const Value& exponent) {
    const Value bits = where((exponent < 0) | (exponent > 63), (exponent & 1) + 62, exponent);
    Value result = where((exponent < 0) & (abs(base) != 1), 0, full_like(base, 1));
    for (int bit = 1; bit < 64; bit *= 2) {
        result = where((bits & bit) != 0, result * base, result);
        base = base * base;
    }
    return result;
}

}  // namespace

Value mod(const Operand& a, const Operand& b) {
    const Value& like = first_value(a, b);
    return named("mod", like, [&] {
        const Value divisor = to_value(b, like);
        const Value rest = fmod(a, divisor);
        Value floored = where((rest != 0) & ((rest < 0) ^ (divisor < 0)), rest + divisor, rest);
        if (!is_float(floored.dtype())) return floored;
        // This changes only the sign of a zero, and so not the gradient.
        return with_gradient(
            "copysign", {floored, broadcast_to(sign(divisor), floored.shape())},
            [](const Values& in) { return abs(in[0]) * in[1]; },
            [](const Values& /*in*/, const Value& /*result*/, const Value& g) { return Values{g, full_like(g, 0)}; });
    });
}

Value pow(const Operand& a, const Operand& b) {
    const Value& like = first_value(a, b);
    return named("pow", like, [&] {
        const Value base = to_value(a, like);
        const Value exponent = to_value(b, like);
        // Norms and GELU's tanh form have these, for which a general power takes dozens of times as long.
        if (base.dtype() == exponent.dtype() && is_constant(exponent, 2)) return square(base);
        if (base.dtype() == exponent.dtype() && is_constant(exponent, 3)) return square(base) * base;
        const bool integers = base.dtype() == exponent.dtype() && !is_float(base.dtype()) && base.dtype() != boolean;
        return integers ? integer_power(base, exponent) : map("pow", Op::pow, base, exponent);
    });
}

Value clip(const Value& x, const Operand& low, const Operand& high) {
    return named("clip", x, [&] { return minimum(maximum(x, low), high); });
}

Value sign(const Value& x) {
    return named("sign", x, [&] {
        const Value clipped = where(x > 0, 1, x);
        return is_unsigned(x.dtype()) ? clipped : where(x < 0, -1, clipped);
    });
}

Value square(const Value& x) {
    return named("square", x, [&] { return x * x; });
}

Value rsqrt(const Value& x) {
    return float_formula("rsqrt", x, [](const Value& v) { return 1 / sqrt(v); });
}

Value operator-(const Value& x) {
    return unary(Op::neg, x);
}

Value operator+(const Operand& a, const Operand& b) {
    return map("add", Op::add, a, b);
}

Value operator-(const Operand& a, const Operand& b) {
    return map("sub", Op::sub, a, b);
}

Value operator*(const Operand& a, const Operand& b) {
    return map("mul", Op::mul, a, b);
}

Value operator/(const Operand& a, const Operand& b) {
    return map("div", Op::div, a, b);
}

Value fmod(const Operand& a, const Operand& b) {
    return map("fmod", Op::rem, a, b);
}

Value minimum(const Operand& a, const Operand& b) {
    return map("minimum", Op::min, a, b);
}

Value maximum(const Operand& a, const Operand& b) {
    return map("maximum", Op::max, a, b);
}

Value atan2(const Operand& y, const Operand& x) {
    return map("atan2", Op::atan2, y, x);
}

Value abs(const Value& x) {
    return unary(Op::abs, x);
}

Value round(const Value& x) {
    return unary(Op::round, x);
}

Value floor(const Value& x) {
    return unary(Op::floor, x);
}

Value ceil(const Value& x) {
    return unary(Op::ceil, x);
}

Value sqrt(const Value& x) {
    return unary(Op::sqrt, x);
}

Value exp(const Value& x) {
    return unary(Op::exp, x);
}

Value expm1(const Value& x) {
    return unary(Op::expm1, x);
}

Value log(const Value& x) {
    return unary(Op::log, x);
}

Value log1p(const Value& x) {
    return unary(Op::log1p, x);
}

Value sin(const Value& x) {
    return unary(Op::sin, x);
}

Value cos(const Value& x) {
    return unary(Op::cos, x);
}

Value tan(const Value& x) {
    return unary(Op::tan, x);
}

Value asin(const Value& x) {
    return unary(Op::asin, x);
}

Value acos(const Value& x) {
    return unary(Op::acos, x);
}

Value atan(const Value& x) {
    return unary(Op::atan, x);
}

Value sinh(const Value& x) {
    return unary(Op::sinh, x);
}

Value cosh(const Value& x) {
    return unary(Op::cosh, x);
}

Value tanh(const Value& x) {
    return unary(Op::tanh, x);
}

Value asinh(const Value& x) {
    return unary(Op::asinh, x);
}

Value acosh(const Value& x) {
    return unary(Op::acosh, x);
}

Value atanh(const Value& x) {
    return unary(Op::atanh, x);
}

Value erf(const Value& x) {
    return unary(Op::erf, x);
}

}  // namespace ferrule
