#include "ferrule/ops.hpp"
#include "onnx/sliding.hpp"
#include "onnx/table.hpp"
#include "ops/lowering.hpp"

namespace ferrule::onnx {
namespace {

/// A scale or zero point, for the whole tensor or along one axis, in a shape that broadcasts to `rank` axes.
Value per_axis(const Value& parameter, int axis, int rank) {
    if (ir::product(parameter.shape()) == 1) return reshape(parameter, {});
    return parameter.rank() == 1 ? ops::along(parameter, axis, rank) : parameter;
}

/// The same for QuantizeLinear and DequantizeLinear, where it may also be for blocks along the axis.
Value spread(Call& c, const Value& parameter) {
    const Value x = c[0];
    const int given = c.axis("axis", 1);
    const std::int64_t block = c.integer("block_size", 0);
    if (block == 0) return broadcast_to(per_axis(parameter, given, x.rank()), x.shape());
    const int axis = normalize_axis(given, x.rank());
    Extents counts(x.rank(), 1);
    counts[axis] = block;
    return broadcast_to(ops::narrow(repeat(parameter, counts), axis, 0, x.extent(axis)), x.shape());
}

void import_quantize(Call& c) {
    c.ignore("saturate");
    const DType dtype = c.dtype("output_dtype", u8);
    const DType precision = c.dtype("precision", is_float(c[1].dtype()) ? c[1].dtype() : f32);
    const Value zero_point = c.has(2) ? spread(c, c[2]) : full(c.graph(), dtype, {}, 0);
    c.give(quantize(cast(c[0], precision), cast(spread(c, c[1]), precision), zero_point));
}

void import_dequantize(Call& c) {
    const Value zero_point = c.has(2) ? spread(c, c[2]) : full(c.graph(), c[0].dtype(), {}, 0);
    c.give(cast(dequantize(c[0], ops::widen(spread(c, c[1])), zero_point), c.dtype("output_dtype", c[1].dtype())));
}

void import_dynamic_quantize(Call& c) {
    const Value low = minimum(min(c[0]), 0);
    const Value range = maximum(max(c[0]), 0) - low;
    const Value scale = where(range == 0, 1, range) / 255;
    const Value zero_point = cast(round(-low / scale), u8);
    c.give(quantize(c[0], scale, zero_point));
    c.give(scale);
    c.give(zero_point);
}

/// An input less its zero point, as i32, in which products and their sums are exact.
Value centred(Call& c, std::size_t index, std::size_t zero_point, int axis) {
    const Value x = cast(c[index], i32);
    return c.has(zero_point) ? x - cast(per_axis(c[zero_point], axis, x.rank()), i32) : x;
}

/// Requantises sums of products. The inputs are each factor with its scale and zero point, and then the result's two.
Value requantize(Call& c, const Value& sums, int left_axis, int right_axis) {
    const auto scale = [&](std::size_t index, int axis) { return ops::widen(per_axis(c[index], axis, sums.rank())); };
    const Value real = cast(sums, f32) * (scale(1, left_axis) * scale(4, right_axis));
    return quantize(real, scale(6, left_axis), per_axis(c[7], left_axis, sums.rank()));
}

void import_qlinear_conv(Call& c) {
    ConvOptions options = read_conv_options(c);
    options.bias = c.optional(8);
    c.give(requantize(c, conv(centred(c, 0, 2, 1), centred(c, 3, 5, 0), options), 1, 1));
}

}  // namespace

Rows quantization_rows() {
    return {
        {"ConvInteger", [](Call& c) { c.give(conv(centred(c, 0, 2, 1), centred(c, 1, 3, 0), read_conv_options(c))); }},
        {"DequantizeLinear", import_dequantize},
        {"DynamicQuantizeLinear", import_dynamic_quantize},
        {"MatMulInteger", [](Call& c) { c.give(matmul(centred(c, 0, 2, -2), centred(c, 1, 3, -1))); }},
        {"QLinearConv", import_qlinear_conv},
        {"QLinearMatMul",
         [](Call& c) { c.give(requantize(c, matmul(centred(c, 0, 2, -2), centred(c, 3, 5, -1)), -2, -1)); }},
        {"QuantizeLinear", import_quantize},
    };
}

}  // namespace ferrule::onnx
