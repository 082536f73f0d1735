#include "ferrule/ops/quantization.hpp"

#include <cmath>

#include "base/dtype.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/matmul.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/lowering.hpp"

namespace ferrule {
namespace {

using namespace ops;

bool holds_integers(DType dtype) {
    return is_integer(dtype) || is_sub_byte_integer(dtype);
}

void require_quantized(const Value& x) {
    require(is_integer(x.dtype()) || is_storage_type(x.dtype()),
            "quantised values are integers or of a storage type, not {}", to_string(x.dtype()));
}

/// The lowest and the highest value of an integer type.
std::pair<double, double> range_of(DType dtype) {
    const double count = std::ldexp(1.0, bit_width(dtype));
    const double lowest = is_unsigned(dtype) || dtype == u4 || dtype == u2 ? 0 : -count / 2;
    return {lowest, lowest + count - 1};
}

Value saturate(const Value& whole_numbers, DType dtype) {
    const auto [lowest, highest] = range_of(dtype);
    return cast(is_integer(dtype) ? whole_numbers : clip(whole_numbers, lowest, highest), dtype);
}

/// A scale or zero point as `dtype`, with an element for each of `x`.
Value spread(const Value& parameter, DType dtype, const Value& x) {
    Extents counts(parameter.rank(), 1);
    for (int axis = 0; axis < x.rank() && parameter.rank() == x.rank(); ++axis) {
        const Extent blocks = parameter.extent(axis);
        if (blocks != 0 && blocks != 1 && blocks != x.extent(axis)) counts[axis] = x.extent(axis) / blocks;
    }
    return broadcast_to(repeat(cast(parameter, dtype), counts), x.shape());
}

/// A tensor less its zero point, as `dtype`.
Value centred(const Value& x, const Value& zero_point, DType dtype) {
    require_quantized(x);
    require(x.dtype() == zero_point.dtype(), "the tensor is {}, but its zero point is {}", to_string(x.dtype()),
            to_string(zero_point.dtype()));
    return cast(x, dtype) - spread(zero_point, dtype, x);
}

Value centred_integers(const Value& x, const Value& zero_point) {
    require(holds_integers(x.dtype()), "it needs integers, not {}", to_string(x.dtype()));
    return centred(x, zero_point, i32);
}

/// A power of two, so it loses nothing. It keeps sums of products within the range of f16.
constexpr double damping = 1.0 / 256;

Value factor_of(const Quantized& x) {
    return centred(x.values, x.zero_point, f32) * damping;
}

Value unit_of(const Value& a_scale, const Value& b_scale) {
    return cast(a_scale, f32) * cast(b_scale, f32) / (damping * damping);
}

}  // namespace

Value quantize(const Value& x, const Value& scale, const Value& zero_point, const CastOptions& options) {
    return named("quantize", x, [&] {
        require_float(x);
        require_float(scale);
        require_quantized(zero_point);
        const DType real = arithmetic_type(x.dtype());
        const Value steps = widen(x) / spread(scale, real, x);
        const Value offset = spread(zero_point, real, x);
        if (holds_integers(zero_point.dtype())) return saturate(round(steps) + offset, zero_point.dtype());
        return cast(steps + offset, zero_point.dtype(), options);
    });
}

Value dequantize(const Value& x, const Value& scale, const Value& zero_point) {
    return float_formula("dequantize", scale, [&](const Value& factor) {
        return centred(x, zero_point, factor.dtype()) * spread(factor, factor.dtype(), x);
    });
}

Value dequantize(const Quantized& x) {
    return dequantize(x.values, x.scale, x.zero_point);
}

Quantized dynamic_quantize(const Value& x, DType dtype) {
    return named("dynamic_quantize", x, [&] {
        require_float(x);
        require(holds_integers(dtype), "it gives integers, not {}", to_string(dtype));
        const auto [lowest, highest] = range_of(dtype);
        const Value low = minimum(min(widen(x)), 0);
        const Value range = maximum(max(widen(x)), 0) - low;
        const Value scale = where(range == 0, 1, range) / (highest - lowest);
        const Value zero_point = saturate(round(lowest - (low / scale)), dtype);
        return Quantized{quantize(x, scale, zero_point), scale, zero_point};
    });
}

Value matmul_integer(const Value& a, const Value& a_zero_point, const Value& b, const Value& b_zero_point) {
    return named("matmul_integer", a,
                 [&] { return matmul(centred_integers(a, a_zero_point), centred_integers(b, b_zero_point)); });
}

Value conv_integer(const Value& x, const Value& x_zero_point, const Value& weights, const Value& weights_zero_point,
                   const ConvOptions& options) {
    return named("conv_integer", x, [&] {
        return conv(centred_integers(x, x_zero_point), centred_integers(weights, weights_zero_point), options);
    });
}

Value quantized_matmul(const Quantized& a, const Quantized& b) {
    return named("quantized_matmul", a.values, [&] {
        require((a.scale.rank() < 1 || a.scale.extent(-1) == 1) && (b.scale.rank() < 2 || b.scale.extent(-2) == 1),
                "a scale varies along the axis that is summed; dequantise first");
        const Value sums = matmul(factor_of(a), factor_of(b));
        return sums * broadcast_to(unit_of(a.scale, b.scale), sums.shape());
    });
}

Value quantized_conv(const Quantized& x, const Quantized& weights, const ConvOptions& options) {
    return named("quantized_conv", x.values, [&] {
        ConvOptions real = options;
        if (options.bias) real.bias = cast(*options.bias, f32) * (damping * damping);
        const Value sums = conv(factor_of(x), factor_of(weights), real);
        const Value scales = reshape(weights.scale, {ir::product(weights.scale.shape())});
        return sums * broadcast_to(along(unit_of(reshape(x.scale, {}), scales), 1, sums.rank()), sums.shape());
    });
}

}  // namespace ferrule
