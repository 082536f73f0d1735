#pragma once

#include "ferrule/ops/operand.hpp"
#include "ferrule/ops/reduction.hpp"

namespace ferrule {

/// `maximum(x, 0)`.
FERRULE_API Value relu(const Value& x);
/// `x * slope` where `x` is negative, else `x`. With a value as the slope, this is PReLU.
FERRULE_API Value leaky_relu(const Value& x, const Operand& slope = 0.01);
/// `alpha * (exp(x) - 1)` where `x` is negative, else `x`.
FERRULE_API Value elu(const Value& x, double alpha = 1);
/// `alpha * elu(x / alpha)`.
FERRULE_API Value celu(const Value& x, double alpha = 1);
/// `scale * elu(x, alpha)`.
FERRULE_API Value selu(const Value& x, double alpha = 1.6732632423543772, double scale = 1.0507009873554805);
/// `1 / (1 + exp(-x))`.
FERRULE_API Value sigmoid(const Value& x);
/// `clip(x * slope + offset, 0, 1)`.
FERRULE_API Value hard_sigmoid(const Value& x, double slope = 1.0 / 6, double offset = 0.5);
/// `x * sigmoid(alpha * x)`, also called SiLU.
FERRULE_API Value swish(const Value& x, double alpha = 1);
/// `x * hard_sigmoid(x)`.
FERRULE_API Value hard_swish(const Value& x);
/// `log(1 + exp(x))`, without overflow.
FERRULE_API Value softplus(const Value& x);
/// `x / (1 + abs(x))`.
FERRULE_API Value softsign(const Value& x);
/// `x * tanh(softplus(x))`.
FERRULE_API Value mish(const Value& x);
/// `x` times the normal distribution's cumulative function of `x`.
FERRULE_API Value gelu(const Value& x);
/// The approximation of `gelu` by `tanh`.
FERRULE_API Value gelu_tanh(const Value& x);

/// `x` where it is above `threshold`, else 0.
FERRULE_API Value thresholded_relu(const Value& x, double threshold = 1);
/// 0 where the magnitude is at most `threshold`, else `x` moved toward 0 by `bias`.
FERRULE_API Value shrink(const Value& x, double threshold = 0.5, double bias = 0);

/// 1 for the first largest element, in row-major order, over some axes, and 0 for the others.
FERRULE_API Value hardmax(const Value& x, const AxisSet& axes = -1);
/// `exp(x)`, scaled to sum to 1 over some axes.
FERRULE_API Value softmax(const Value& x, const AxisSet& axes = -1);
/// `log(softmax(x, axes))`, without underflow.
FERRULE_API Value log_softmax(const Value& x, const AxisSet& axes = -1);

}  // namespace ferrule
