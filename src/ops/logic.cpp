#include "ferrule/ops/logic.hpp"

#include <limits>

#include "ferrule/ops/arithmetic.hpp"
#include "ops/lowering.hpp"

namespace ferrule {

using namespace ops;

Value operator==(const Operand& a, const Operand& b) {
    return map("equal", Op::equal, a, b);
}

Value operator<(const Operand& a, const Operand& b) {
    return map("less", Op::less, a, b);
}

Value operator<=(const Operand& a, const Operand& b) {
    return map("less_equal", Op::less_equal, a, b);
}

Value operator>(const Operand& a, const Operand& b) {
    return map("greater", Op::less, b, a);
}

Value operator>=(const Operand& a, const Operand& b) {
    return map("greater_equal", Op::less_equal, b, a);
}

Value operator&(const Operand& a, const Operand& b) {
    return map("bit_and", Op::bit_and, a, b);
}

Value operator|(const Operand& a, const Operand& b) {
    return map("bit_or", Op::bit_or, a, b);
}

Value operator^(const Operand& a, const Operand& b) {
    return map("bit_xor", Op::bit_xor, a, b);
}

Value operator!=(const Operand& a, const Operand& b) {
    return named("not_equal", first_value(a, b), [&] { return ~(a == b); });
}

Value operator~(const Value& x) {
    return map("bit_not", Op::bit_not, {x});
}

Value shift_left(const Operand& x, const Operand& count) {
    return map("shift_left", Op::shift_left, x, count);
}

Value shift_right(const Operand& x, const Operand& count) {
    return map("shift_right", Op::shift_right, x, count);
}

Value popcount(const Value& x) {
    return named("popcount", x, [&] {
        require(is_integer(x.dtype()), "it needs integers, not {}", to_string(x.dtype()));
        const int width = bit_width(x.dtype());
        const std::uint64_t all = ~std::uint64_t{0} >> (64 - width);
        // Sums within ever wider fields, and then of all bytes into the highest.
        Value sums = cast(x, width == 64 ? u64 : u32) & all;
        sums = sums - (shift_right(sums, 1) & (all / 3));
        sums = (sums & (all / 5)) + (shift_right(sums, 2) & (all / 5));
        sums = (sums + shift_right(sums, 4)) & (all / 17);
        return cast(shift_right(sums * (all / 255), width - 8), u8);
    });
}

Value where(const Value& condition, const Operand& a, const Operand& b) {
    return named("where", condition, [&] {
        const Value& like = first_value(a, b);
        return map("where", Op::select, {condition, to_value(a, like), to_value(b, like)});
    });
}

Value isnan(const Value& x) {
    return named("isnan", x, [&] {
        require_float(x);
        return ~emit(ir::Map{Op::equal}, {x, x});
    });
}

Value isinf(const Value& x) {
    return named("isinf", x, [&] {
        require_float(x);
        return abs(x) == std::numeric_limits<double>::infinity();
    });
}

}  // namespace ferrule
