#include <numbers>

#include "autodiff/rules.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"

namespace ferrule::autodiff {
namespace {

/// The derivative of `y = op(x)`. Nothing if it is zero wherever it exists.
std::optional<Value> slope_of(Op op, const Value& x, const Value& y) {
    switch (op) {
    case Op::abs: return sign(x);
    case Op::sqrt: return 0.5 / y;
    case Op::exp: return y;
    case Op::expm1: return exp(x);
    case Op::log: return 1 / x;
    case Op::log1p: return 1 / (1 + x);
    case Op::sin: return cos(x);
    case Op::cos: return -sin(x);
    case Op::tan: return 1 + square(y);
    case Op::asin: return rsqrt((1 - x) * (1 + x));
    case Op::acos: return -rsqrt((1 - x) * (1 + x));
    case Op::atan: return 1 / (1 + square(x));
    case Op::sinh: return cosh(x);
    case Op::cosh: return sinh(x);
    case Op::tanh: return 1 - square(y);
    case Op::asinh: return rsqrt(square(x) + 1);
    case Op::acosh: return rsqrt((x - 1) * (x + 1));
    case Op::atanh: return 1 / ((1 - x) * (1 + x));
    case Op::erf: return exp(-square(x)) * (2 * std::numbers::inv_sqrtpi);
    case Op::floor:
    case Op::ceil:
    case Op::round: return std::nullopt;
    default: fail("the function {} has no gradient", to_string(op));
    }
}

bool is_zero(const Value& x) {
    const ir::Node& node = ops::producer(x);
    if (const auto* constant = node.as<ir::Constant>()) {
        return constant->array.size() == 1 && constant->array.at(0).real() == 0;
    }
    return node.is<ir::Broadcast, ir::Reshape>() &&
           is_zero(detail::GraphAccess::value(detail::GraphAccess::state(x), node.operands[0]));
}

/// A tie goes to the second operand, so `relu` and `clip` pass nothing at their corners.
Value first_wins(Op op, const Value& a, const Value& b, const Value& y) {
    if (op == Op::min) return a < b;
    // The result of a ReLU says as much as its input, which then need not be kept.
    return (is_zero(b) ? y : a) > b;
}

Value of_binary(Op op, const Step& step, bool first) {
    const Value& a = step.operands[0];
    const Value& b = step.operands[1];
    const Value& y = step.results[0];
    const Value& g = step.gradient();
    switch (op) {
    case Op::add: return g;
    case Op::sub: return first ? g : -g;
    // Products are everywhere, so they are guarded only where it matters.
    case Op::mul: return step.is_in_branch ? scaled(g, first ? b : a) : g * (first ? b : a);
    case Op::div: return first ? zero_absorbing(g, g / b) : scaled(g, -(y / b));
    case Op::rem: return first ? g : scaled(g, round((y - a) / b));
    case Op::min:
    case Op::max: return first ? where(first_wins(op, a, b, y), g, 0) : where(first_wins(op, a, b, y), 0, g);
    case Op::pow: return scaled(g, first ? where(b == 0, 0, b * pow(a, b - 1)) : where(a == 0, 0, y * log(a)));
    case Op::atan2: return scaled(g, (first ? b : -a) / (square(a) + square(b)));
    default: fail("the function {} has no gradient", to_string(op));
    }
}

}  // namespace

std::optional<Value> operand_of_relu(const Value& y) {
    const ir::Node& node = ops::producer(y);
    const auto operand = [&](int i) {
        return detail::GraphAccess::value(detail::GraphAccess::state(y), node.operands[i]);
    };
    const auto* map = node.as<ir::Map>();
    return map != nullptr && map->op == Op::max && is_zero(operand(1)) ? std::optional(operand(0)) : std::nullopt;
}

Value scaled(const Value& gradient, const Value& slope) {
    return zero_absorbing(gradient, gradient * slope);
}

Gradients rule(const ir::Map& map, const Step& step) {
    const Value& g = step.gradient();
    if (map.op == Op::select) {
        const Value& condition = step.operands[0];
        return step.for_each_wanted(
            [&](std::size_t i) { return i == 1 ? where(condition, g, 0) : where(condition, 0, g); });
    }
    if (arity(map.op) == 2) return step.for_each_wanted([&](std::size_t i) { return of_binary(map.op, step, i == 0); });
    if (map.op == Op::neg) return {-g};
    const std::optional<Value> slope = slope_of(map.op, step.operands[0], step.results[0]);
    return {slope ? std::optional(scaled(g, *slope)) : std::nullopt};
}

Gradients rule(const ir::Cast& /*cast*/, const Step& step) {
    // A gradient need not be rounded where the value was.
    return {ops::narrow(step.gradient(), step.operands[0].dtype())};
}

}  // namespace ferrule::autodiff
