#pragma once

#include <cstdint>
#include <string_view>

#include "base/literal.hpp"

namespace ferrule {

/// A function of scalars: the whole vocabulary that the reference evaluator and every back end implement.
/// All operands have one type, which is also the result's unless said otherwise. NaN propagates, through `min` and
/// `max` too. Integers wrap around.
enum class Op : std::uint8_t {
    // One operand.
    cast,       ///< Float to integer drops the fraction and saturates, with NaN as 0. Anything but 0 becomes true.
    to_bits,    ///< The bits of an f32 as a u32, or of an f64 as a u64.
    from_bits,  ///< The inverse.
    neg,
    abs,
    bit_not,  ///< Logical on booleans, as are the other `bit_` functions.
    floor,
    ceil,
    round,  ///< Ties go to even.
    sqrt,
    exp,
    expm1,
    log,
    log1p,
    sin,
    cos,
    tan,
    asin,
    acos,
    atan,
    sinh,
    cosh,
    tanh,
    asinh,
    acosh,
    atanh,
    erf,
    // Two operands.
    add,
    sub,
    mul,
    div,  ///< Integers round toward zero, and give 0 when divided by 0.
    rem,  ///< Has the sign of the dividend. Integers give 0 when divided by 0.
    min,
    max,
    pow,
    atan2,
    bit_and,
    bit_or,
    bit_xor,
    shift_left,   ///< A count outside the type's width shifts every bit out.
    shift_right,  ///< Likewise. Signed types keep their sign.
    equal,        ///< Gives a boolean, as do the next two.
    less,
    less_equal,
    // Three operands.
    select,  ///< A boolean, the value if it is true, and the value if it is false.
};

std::string_view to_string(Op op);
int arity(Op op);
bool is_comparison(Op op);
/// The type that any `op` but `cast` gives for operands of `type`.
DType result_type(Op op, DType type);
/// True if `op` is defined on operands of `type`.
bool accepts(Op op, DType type);
/// True if `op` takes many cycles, so that computing it twice costs more than it saves.
bool is_costly(Op op);

/// True for what can reduce or scan: `add`, `mul`, `min` and `max`, all on numbers.
bool is_reduction(Op op);
/// The value that leaves the other operand of a reduction unchanged.
Literal identity(Op op, DType type);

}  // namespace ferrule
