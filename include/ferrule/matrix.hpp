#pragma once

#include "ferrule/ops/operand.hpp"
#include "ferrule/ops/reduction.hpp"

// Operators of linear algebra and statistics. As all operators do, they add nodes to a graph and compute nothing.
// docs/matrices.md lists them together with the general operators that serve matrices.

namespace ferrule {

/// `a * x + y`.
FERRULE_API Value axpy(const Operand& a, const Value& x, const Value& y);

/// Adds one number for each channel to [batch, channels, ...], or to a matrix with one image of channels * pixels in
/// each row. `bias` is [channels] or [channels, 1].
FERRULE_API Value bias_add(const Value& x, const Value& bias);
/// Multiplies in the same way.
FERRULE_API Value bias_multiply(const Value& x, const Value& factors);

/// The sum of `x * x`.
FERRULE_API Value sum_of_squares(const Value& x, const AxisSet& axes = {}, const ReduceOptions& options = {});
/// Like `variance`, but divides by one less than the number of elements.
FERRULE_API Value sample_variance(const Value& x, const AxisSet& axes = {}, const ReduceOptions& options = {});
/// How many elements are not 0, as i64. NaN counts.
FERRULE_API Value count_nonzero(const Value& x, const AxisSet& axes = {}, const ReduceOptions& options = {});

/// XᵀX for each matrix in the last two axes; XXᵀ is `gram(transpose(x))`. The result is exactly symmetric. If the
/// columns are many, and their extent is a number, little more than one triangle is computed.
FERRULE_API Value gram(const Value& x);

/// The X that brings `matmul(a, X)` closest to `b`, by Householder reflections. `a` is [batch..., m, n] with m >= n, in
/// f32 or f64. `b` is [batch..., m, k], or the vector [m]. If a column of `a` is a combination of the others to within
/// rounding, all of that matrix's X is NaN. Each column adds a few kernels to the plan, so n must be a
/// number, and at most 4,096.
FERRULE_API Value least_squares(const Value& a, const Value& b);
/// The same for a square `a`, whose rows may differ widely in scale: the X for which `matmul(a, X)` is `b`.
FERRULE_API Value solve(const Value& a, const Value& b);

}  // namespace ferrule
