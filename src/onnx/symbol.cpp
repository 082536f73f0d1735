#include "onnx/symbol.hpp"

#include "ops/lowering.hpp"

namespace ferrule::onnx {
namespace {

using ops::Fraction;

bool is_natural(const Symbol& x) {
    return x.is_natural || x.value.numerator.number().value_or(-1) >= 0;
}

bool is_negative(const Symbol& x) {
    return x.value.numerator.number().value_or(0) < 0;
}

Symbol negated(const Symbol& x) {
    return {{0 - x.value.numerator, x.value.denominator}};
}

Symbol sum(const Symbol& a, const Symbol& b) {
    const auto& [p, q] = a.value;
    const auto& [r, s] = b.value;
    return {q == s ? Fraction{p + r, q} : Fraction{(p * s) + (r * q), q * s}, is_natural(a) && is_natural(b)};
}

Symbol product(const Symbol& a, const Symbol& b) {
    return {{a.value.numerator * b.value.numerator, a.value.denominator * b.value.denominator},
            is_natural(a) && is_natural(b)};
}

Symbol truth(Extent zero_or_one) {
    return {{std::move(zero_or_one)}, true};
}

Extent less(const Symbol& a, const Symbol& b) {
    if (is_natural(a) && (is_negative(b) || b.value.numerator == 0)) return 0;
    if (is_negative(a) && is_natural(b)) return 1;
    return ops::is_less(sum(a, negated(b)).value.numerator, 0);
}

Symbol choose(const Extent& condition, const Symbol& a, const Symbol& b) {
    if (const auto number = condition.number()) return *number != 0 ? a : b;
    return sum(product(truth(condition), a), product(truth(1 - condition), b));
}

Symbol extreme(Op op, const Symbol& a, const Symbol& b) {
    const Extent left = a.value.numerator * b.value.denominator;
    const Extent right = b.value.numerator * a.value.denominator;
    const Extent denominator = a.value.denominator * b.value.denominator;
    if (op == Op::min) return {{Extent::min(left, right), denominator}, is_natural(a) && is_natural(b)};
    return {{Extent::max(left, right), denominator}, is_natural(a) || is_natural(b)};
}

Symbol truncated(const Symbol& x) {
    const auto& [p, q] = x.value;
    if (q == 1 || is_natural(x)) return {{p / q}, is_natural(x)};
    return {{(Extent::max(p, 0) / q) - (Extent::max(0 - p, 0) / q)}};
}

std::optional<Symbol> quotient(const Symbol& a, const Symbol& b, DType type) {
    if (is_negative(b)) return quotient(negated(a), negated(b), type);
    if (b.value.numerator == 0) return std::nullopt;
    const Extent sign = 1 - (2 * less(b, {}));
    const Symbol exact = product(a, {{b.value.denominator * sign, b.value.numerator * sign}, is_natural(b)});
    return is_float(type) ? exact : truncated(exact);
}

std::optional<Symbol> remainder(const Symbol& a, const Symbol& b) {
    const std::optional<Symbol> whole = quotient(a, b, i64);
    if (!whole) return std::nullopt;
    return Symbol{sum(a, negated(product(*whole, b))).value, is_natural(a)};
}

std::optional<Symbol> logic(Op op, const Extent& a, const Extent& b) {
    switch (op) {
    case Op::bit_not: return truth(1 - a);
    case Op::bit_and: return truth(a * b);
    case Op::bit_or: return truth(a + b - (a * b));
    case Op::bit_xor: return truth(a + b - (2 * a * b));
    default: return std::nullopt;
    }
}

}  // namespace

std::optional<Symbols> to_symbols(const HostArray& array) {
    Symbols symbols;
    for (std::int64_t i = 0; i < array.size(); ++i) {
        const Literal element = array.at(i);
        const auto value =
            is_float(array.dtype()) ? ops::simplest_fraction(element.real()) : Fraction{element.integer()};
        if (!value) return std::nullopt;
        symbols.push_back({*value});
    }
    return symbols;
}

std::optional<Literal> to_scalar(const Symbol& symbol, DType type) {
    const auto numerator = symbol.value.numerator.number();
    const auto denominator = symbol.value.denominator.number();
    if (!numerator || !denominator) return std::nullopt;
    if (!is_float(type)) return Literal::of(type, *numerator);
    return Literal::of(type, static_cast<double>(*numerator) / static_cast<double>(*denominator));
}

std::optional<Symbol> combine(Op op, const Symbols& operands, DType type) {
    const Symbol& a = operands.front();
    const Symbol& b = operands.back();
    const auto& [p, q] = a.value;
    switch (op) {
    case Op::cast:
        if (type == boolean) return truth(less(a, {}) + less({}, a));
        return is_float(type) ? a : truncated(a);
    case Op::neg: return negated(a);
    case Op::abs: return is_natural(a) ? a : Symbol{{Extent::max(p, 0 - p), q}, true};
    case Op::floor: return Symbol{{p / q}, is_natural(a)};
    case Op::ceil: return Symbol{{(p + q - 1) / q}, is_natural(a)};
    case Op::add: return sum(a, b);
    case Op::sub: return sum(a, negated(b));
    case Op::mul: return product(a, b);
    case Op::div: return quotient(a, b, type);
    case Op::rem: return remainder(a, b);
    case Op::min:
    case Op::max: return extreme(op, a, b);
    case Op::equal: return truth(1 - less(a, b) - less(b, a));
    case Op::less: return truth(less(a, b));
    case Op::less_equal: return truth(1 - less(b, a));
    case Op::select: return choose(p, operands[1], b);
    default: return type == boolean ? logic(op, p, b.value.numerator) : std::nullopt;
    }
}

}  // namespace ferrule::onnx
