#include "base/op.hpp"

#include <array>
#include <limits>

#include "base/dtype.hpp"

namespace ferrule {

std::string_view to_string(Op op) {
    static constexpr std::array names{
        "cast",    "to_bits", "from_bits", "neg",        "abs",         "bit_not", "floor", "ceil",       "round",
        "sqrt",    "exp",     "expm1",     "log",        "log1p",       "sin",     "cos",   "tan",        "asin",
        "acos",    "atan",    "sinh",      "cosh",       "tanh",        "asinh",   "acosh", "atanh",      "erf",
        "add",     "sub",     "mul",       "div",        "rem",         "min",     "max",   "pow",        "atan2",
        "bit_and", "bit_or",  "bit_xor",   "shift_left", "shift_right", "equal",   "less",  "less_equal", "select"};
    static_assert(names.size() == static_cast<std::size_t>(Op::select) + 1);
    return names.at(static_cast<std::size_t>(op));
}

int arity(Op op) {
    if (op < Op::add) return 1;
    return op < Op::select ? 2 : 3;
}

bool is_comparison(Op op) {
    return op == Op::equal || op == Op::less || op == Op::less_equal;
}

DType result_type(Op op, DType type) {
    if (op == Op::to_bits) return type == f32 ? u32 : u64;
    if (op == Op::from_bits) return type == u32 ? f32 : f64;
    return is_comparison(op) ? boolean : type;
}

bool accepts(Op op, DType type) {
    if (is_storage_type(type)) return op == Op::select;
    switch (op) {
    case Op::to_bits: return type == f32 || type == f64;
    case Op::from_bits: return type == u32 || type == u64;
    case Op::cast:
    case Op::equal:
    case Op::select: return true;
    case Op::bit_not:
    case Op::bit_and:
    case Op::bit_or:
    case Op::bit_xor: return !is_float(type);
    case Op::shift_left:
    case Op::shift_right: return !is_float(type) && type != boolean;
    case Op::pow:
    case Op::atan2: return is_float(type);
    default: return op >= Op::floor && op <= Op::erf ? is_float(type) : type != boolean;
    }
}

bool is_costly(Op op) {
    return (op >= Op::sqrt && op <= Op::erf) || op == Op::div || op == Op::rem || op == Op::pow || op == Op::atan2;
}

bool is_reduction(Op op) {
    return op == Op::add || op == Op::mul || op == Op::min || op == Op::max;
}

Literal identity(Op op, DType type) {
    if (op == Op::add || op == Op::mul) return Literal::of(type, op == Op::add ? 0 : 1);
    // Conversion saturates, so infinity also stands for the ends of an integer type.
    constexpr double infinity = std::numeric_limits<double>::infinity();
    return Literal::of(type, op == Op::min ? infinity : -infinity);
}

}  // namespace ferrule
