#include "ferrule/ops/activation.hpp"

#include <cmath>
#include <numbers>

#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/lowering.hpp"

namespace ferrule {
namespace {

using namespace ops;

/// `x` less its maximum over some axes, so that `exp` cannot overflow.
Value lowered(const Value& x, const AxisSet& axes) {
    require_float(x);
    const Value wide = widen(x);
    return wide - max(wide, axes, {.keep_dims = true});
}

}  // namespace

Value relu(const Value& x) {
    return named("relu", x, [&] { return maximum(x, 0); });
}

Value leaky_relu(const Value& x, const Operand& slope) {
    return named("leaky_relu", x, [&] { return where(x < 0, x * slope, x); });
}

Value elu(const Value& x, double alpha) {
    return float_formula("elu", x,
                         [&](const Value& v) { return where(v < 0, alpha == 1 ? expm1(v) : expm1(v) * alpha, v); });
}

Value celu(const Value& x, double alpha) {
    return float_formula("celu", x, [&](const Value& v) { return where(v < 0, expm1(v / alpha) * alpha, v); });
}

Value selu(const Value& x, double alpha, double scale) {
    return float_formula("selu", x, [&](const Value& v) { return elu(v, alpha) * scale; });
}

Value sigmoid(const Value& x) {
    return float_formula("sigmoid", x, [](const Value& v) { return 1 / (1 + exp(-v)); });
}

Value hard_sigmoid(const Value& x, double slope, double offset) {
    return float_formula("hard_sigmoid", x, [&](const Value& v) { return clip((v * slope) + offset, 0, 1); });
}

Value swish(const Value& x, double alpha) {
    return float_formula("swish", x, [&](const Value& v) { return v * sigmoid(alpha == 1 ? v : v * alpha); });
}

Value hard_swish(const Value& x) {
    return float_formula("hard_swish", x, [](const Value& v) { return v * hard_sigmoid(v); });
}

Value softplus(const Value& x) {
    // Unlike `-abs(v)`, the minimum makes the gradient at 0 come out right.
    return float_formula("softplus", x, [](const Value& v) { return relu(v) + log1p(exp(minimum(-v, v))); });
}

Value softsign(const Value& x) {
    return float_formula("softsign", x, [](const Value& v) { return v / (1 + abs(v)); });
}

Value mish(const Value& x) {
    return float_formula("mish", x, [](const Value& v) { return v * tanh(softplus(v)); });
}

Value gelu(const Value& x) {
    return float_formula("gelu", x, [](const Value& v) { return v * 0.5 * (1 + erf(v * (1 / std::numbers::sqrt2))); });
}

Value gelu_tanh(const Value& x) {
    return float_formula("gelu_tanh", x, [](const Value& v) {
        return v * 0.5 * (1 + tanh((v + (v * v * v * 0.044715)) * std::sqrt(2 / std::numbers::pi)));
    });
}

Value thresholded_relu(const Value& x, double threshold) {
    return float_formula("thresholded_relu", x, [&](const Value& v) { return where(v > threshold, v, 0); });
}

Value shrink(const Value& x, double threshold, double bias) {
    return float_formula("shrink", x, [&](const Value& v) {
        return where(v < -threshold, v + bias, where(v > threshold, v - bias, 0));
    });
}

Value hardmax(const Value& x, const AxisSet& axes) {
    return named("hardmax", x, [&] {
        Extents row(x.rank(), 1);
        for (const int axis : sorted_axes(axes.list().value_or(all_axes(x.rank())), x.rank()))
            row[axis] = x.extent(axis);
        const Value positions = reshape(arange(x.graph(), ir::product(row)), row);
        const Value wide = widen(x);
        const Value wins = (wide == max(wide, axes, {.keep_dims = true})) | isnan(wide);
        const Value first =
            min(where(wins, positions, extent_value(x.graph(), ir::product(row))), axes, {.keep_dims = true});
        return cast(positions == first, x.dtype());
    });
}

Value softmax(const Value& x, const AxisSet& axes) {
    return composite("softmax", {x}, [&](const Values& in) {
        const Value weights = exp(lowered(in[0], axes));
        return narrow(weights / sum(weights, axes, {.keep_dims = true}), x.dtype());
    });
}

Value log_softmax(const Value& x, const AxisSet& axes) {
    return composite("log_softmax", {x}, [&](const Values& in) {
        const Value logits = lowered(in[0], axes);
        return narrow(logits - log(sum(exp(logits), axes, {.keep_dims = true})), x.dtype());
    });
}

}  // namespace ferrule
