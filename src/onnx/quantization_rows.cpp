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
    const DType dtype = c.dtype("output_dtype", u8);
    const DType precision = c.dtype("precision", is_float(c[1].dtype()) ? c[1].dtype() : f32);
    const Value zero_point = c.has(2) ? spread(c, c[2]) : full(c.graph(), dtype, {}, 0);
    c.give(quantize(cast(c[0], precision), spread(c, cast(c[1], precision)), zero_point,
                    {.saturate = c.flag("saturate", true)}));
}

void import_dequantize(Call& c) {
    const Value zero_point = c.has(2) ? spread(c, c[2]) : full(c.graph(), c[0].dtype(), {}, 0);
    const DType dtype = c.dtype("output_dtype", is_float(c[1].dtype()) ? c[1].dtype() : f32);
    c.give(ops::narrow(dequantize(c[0], spread(c, cast(c[1], f32)), zero_point), dtype));
}

void import_dynamic_quantize(Call& c) {
    const auto [values, scale, zero_point] = dynamic_quantize(c[0]);
    for (const Value& result : {values, scale, zero_point}) c.give(result);
}

/// The input number `index` as the zero point of `x`, or 0 if it is left out.
Value zero_point_of(Call& c, const Value& x, std::size_t index, int axis) {
    return c.has(index) ? per_axis(c[index], axis, x.rank()) : full(c.graph(), x.dtype(), {}, 0);
}

/// Three inputs, from `first` on.
Quantized read_quantized(Call& c, std::size_t first, int axis) {
    const Value x = c[first];
    return {x, per_axis(c[first + 1], axis, x.rank()), zero_point_of(c, x, first + 2, axis)};
}

void give_requantized(Call& c, const Value& real, int axis) {
    c.give(quantize(real, per_axis(c[6], axis, real.rank()), per_axis(c[7], axis, real.rank())));
}

void import_qlinear_conv(Call& c) {
    ConvOptions options = read_conv_options(c);
    options.bias = c.optional(8);
    give_requantized(c, quantized_conv(read_quantized(c, 0, 1), read_quantized(c, 3, 0), options), 1);
}

void import_qlinear_matmul(Call& c) {
    give_requantized(c, quantized_matmul(read_quantized(c, 0, -2), read_quantized(c, 3, -1)), -2);
}

void import_conv_integer(Call& c) {
    c.give(conv_integer(c[0], zero_point_of(c, c[0], 2, 1), c[1], zero_point_of(c, c[1], 3, 0), read_conv_options(c)));
}

void import_matmul_integer(Call& c) {
    c.give(matmul_integer(c[0], zero_point_of(c, c[0], 2, -2), c[1], zero_point_of(c, c[1], 3, -1)));
}

}  // namespace

Rows quantization_rows() {
    return {
        {"ConvInteger", import_conv_integer},
        {"DequantizeLinear", import_dequantize},
        {"DynamicQuantizeLinear", import_dynamic_quantize},
        {"MatMulInteger", import_matmul_integer},
        {"QLinearConv", import_qlinear_conv},
        {"QLinearMatMul", import_qlinear_matmul},
        {"QuantizeLinear", import_quantize},
    };
}

}  // namespace ferrule::onnx
