#pragma once

#include "ferrule/ops/operand.hpp"

namespace ferrule {

/// Elementwise comparisons, which give booleans. NaN differs from everything, itself included.
/// @{
FERRULE_API Value operator==(const Operand& a, const Operand& b);
FERRULE_API Value operator!=(const Operand& a, const Operand& b);
FERRULE_API Value operator<(const Operand& a, const Operand& b);
FERRULE_API Value operator<=(const Operand& a, const Operand& b);
FERRULE_API Value operator>(const Operand& a, const Operand& b);
FERRULE_API Value operator>=(const Operand& a, const Operand& b);
/// @}

/// Bitwise on integers, and logical on booleans.
/// @{
FERRULE_API Value operator&(const Operand& a, const Operand& b);
FERRULE_API Value operator|(const Operand& a, const Operand& b);
FERRULE_API Value operator^(const Operand& a, const Operand& b);
FERRULE_API Value operator~(const Value& x);
/// @}

/// Shifts integers. A count outside the type's width shifts every bit out.
FERRULE_API Value shift_left(const Operand& x, const Operand& count);
/// Likewise. Signed types keep their sign.
FERRULE_API Value shift_right(const Operand& x, const Operand& count);

/// The number of bits that are 1 in each integer, as u8.
FERRULE_API Value popcount(const Value& x);

/// `a` where the boolean `condition` holds, else `b`. One of those two must be a value, to give the type.
FERRULE_API Value where(const Value& condition, const Operand& a, const Operand& b);
/// True where a float is NaN.
FERRULE_API Value isnan(const Value& x);
/// True where a float is infinite, with either sign.
FERRULE_API Value isinf(const Value& x);

}  // namespace ferrule
