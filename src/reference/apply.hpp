#pragma once

#include <concepts>
#include <cstdint>

#include "base/op.hpp"

namespace ferrule::reference {

/// `op`, but for `cast` and `select`, on lanes that hold elements of `type`. A function of one operand ignores `b`.
double apply(Op op, double a, double b, DType type);

/// Gives bits, of which the element type keeps the low ones.
template <std::integral Lane>
std::uint64_t apply(Op op, Lane a, Lane b, DType type);

}  // namespace ferrule::reference
