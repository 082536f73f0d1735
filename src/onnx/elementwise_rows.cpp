#include <limits>

#include "ferrule/ops.hpp"
#include "onnx/table.hpp"
#include "ops/lowering.hpp"

namespace ferrule::onnx {
namespace {

template <Value (*Function)(const Value&)>
void unary(Call& c) {
    c.give(Function(c[0]));
}

template <Value (*Function)(const Operand&, const Operand&)>
void binary(Call& c) {
    c.give(Function(c[0], c[1]));
}

template <Value (*Function)(const Operand&, const Operand&)>
Value combined(const std::vector<Value>& values) {
    Value total = values[0];
    for (const Value& value : std::span(values).subspan(1)) total = Function(total, value);
    return total;
}

/// For the operators on floats that ONNX also allows on integers or on storage types.
Value as_float(const Value& x) {
    return is_float(x.dtype()) ? x : cast(x, is_storage_type(x.dtype()) ? f32 : f64);
}

void import_mean(Call& c) {
    std::vector<Value> terms = c.inputs();
    for (Value& term : terms) term = ops::widen(term);
    c.give(cast(combined<operator+ >(terms) / terms.size(), c[0].dtype()));
}

void import_pow(Call& c) {
    const DType base = c[0].dtype();
    const DType exponent = c[1].dtype();
    if (base == exponent) return c.give(pow(c[0], c[1]));
    DType common = is_float(base) && base != f64 ? f32 : f64;
    if (!is_float(base) && !is_float(exponent)) common = i64;
    c.give(cast(pow(cast(c[0], common), cast(c[1], common)), base));
}

void import_clip(Call& c) {
    Value x = c[0];
    if (c.opset() >= 11 ? c.has(1) : c.has("min")) x = c.opset() >= 11 ? maximum(x, c[1]) : maximum(x, c.real("min"));
    if (c.opset() >= 11 ? c.has(2) : c.has("max")) x = c.opset() >= 11 ? minimum(x, c[2]) : minimum(x, c.real("max"));
    c.give(x);
}

void import_is_inf(Call& c) {
    const bool negative = c.flag("detect_negative", true);
    const bool positive = c.flag("detect_positive", true);
    constexpr double infinity = std::numeric_limits<double>::infinity();
    if (negative != positive) return c.give(as_float(c[0]) == (positive ? infinity : -infinity));
    c.give(positive ? isinf(as_float(c[0])) : full(c.graph(), boolean, c[0].shape(), false));
}

void give_cast(Call& c, DType dtype) {
    using enum PowerRounding;
    const CastOptions options{
        .saturate = c.flag("saturate", true),
        .rounding = c.choice<PowerRounding>("round_mode", {{"up", up}, {"down", down}, {"nearest", nearest}})};
    c.give(cast(c[0], dtype, options));
}

void import_shrink(Call& c) {
    c.give(cast(shrink(as_float(c[0]), c.real("lambd", 0.5), c.real("bias", 0)), c[0].dtype()));
}

void import_bit_shift(Call& c) {
    c.give(c.choice<bool>("direction", {{"LEFT", true}, {"RIGHT", false}}) ? shift_left(c[0], c[1])
                                                                           : shift_right(c[0], c[1]));
}

Value read_gelu(Call& c) {
    return c.choice<bool>("approximate", {{"none", false}, {"tanh", true}}) ? gelu_tanh(c[0]) : gelu(c[0]);
}

void import_selu(Call& c) {
    c.give(selu(c[0], c.real("alpha", 1.67326319217681884765625), c.real("gamma", 1.05070102214813232421875)));
}

}  // namespace

Rows elementwise_rows() {
    return {
        {"Abs", unary<abs>},
        {"Acos", unary<acos>},
        {"Acosh", unary<acosh>},
        {"Add", binary<operator+ >},
        {"Affine", [](Call& c) { c.give((c[0] * c.real("alpha", 1)) + c.real("beta", 0)); }},
        {"And", binary<operator&>},
        {"Asin", unary<asin>},
        {"Asinh", unary<asinh>},
        {"Atan", unary<atan>},
        {"Atanh", unary<atanh>},
        {"BitCast", [](Call& c) { c.give(bit_cast(c[0], c.dtype("to"))); }},
        {"BitShift", import_bit_shift},
        {"BitwiseAnd", binary<operator&>},
        {"BitwiseNot", unary<operator~ >},
        {"BitwiseOr", binary<operator| >},
        {"BitwiseXor", binary<operator^ >},
        {"Cast", [](Call& c) { give_cast(c, c.dtype("to")); }, 6},
        {"CastLike", [](Call& c) { give_cast(c, c[1].dtype()); }},
        {"Ceil", unary<ceil>},
        {"Celu", [](Call& c) { c.give(celu(c[0], c.real("alpha", 1))); }},
        {"Clip", import_clip},
        {"Cos", unary<cos>},
        {"Cosh", unary<cosh>},
        {"Div", binary<operator/ >},
        {"Elu", [](Call& c) { c.give(elu(c[0], c.real("alpha", 1))); }},
        {"Equal", [](Call& c) { c.give(c[0] == c[1]); }},
        {"Erf", [](Call& c) { c.give(cast(erf(as_float(c[0])), c[0].dtype())); }},
        {"Exp", unary<exp>},
        {"Expm1", unary<expm1>},
        {"Floor", unary<floor>},
        {"GeGLU", [](Call& c) { c.give(read_gelu(c) * c[1]); }},
        {"Gelu", [](Call& c) { c.give(read_gelu(c)); }},
        {"Greater", [](Call& c) { c.give(c[0] > c[1]); }},
        {"GreaterOrEqual", [](Call& c) { c.give(c[0] >= c[1]); }},
        {"HardSigmoid", [](Call& c) { c.give(hard_sigmoid(c[0], c.real("alpha", 0.2), c.real("beta", 0.5))); }},
        {"HardSwish", unary<hard_swish>},
        {"IsInf", import_is_inf},
        {"IsNaN", [](Call& c) { c.give(isnan(as_float(c[0]))); }},
        {"LeakyRelu", [](Call& c) { c.give(leaky_relu(c[0], c.real("alpha", 0.01))); }},
        {"Less", [](Call& c) { c.give(c[0] < c[1]); }},
        {"LessOrEqual", [](Call& c) { c.give(c[0] <= c[1]); }},
        {"Log", unary<log>},
        {"Log1p", unary<log1p>},
        {"Max", [](Call& c) { c.give(combined<maximum>(c.inputs())); }},
        {"Mean", import_mean},
        {"Min", [](Call& c) { c.give(combined<minimum>(c.inputs())); }},
        {"Mish", unary<mish>},
        {"Mod", [](Call& c) { c.give(c.flag("fmod") ? fmod(c[0], c[1]) : mod(c[0], c[1])); }},
        {"Mul", binary<operator*>},
        {"Neg", [](Call& c) { c.give(-c[0]); }},
        {"Not", unary<operator~ >},
        {"Or", binary<operator| >},
        {"ParametricSoftplus", [](Call& c) { c.give(softplus(c[0] * c.real("beta")) * c.real("alpha")); }},
        {"Pow", import_pow},
        {"PRelu", [](Call& c) { c.give(leaky_relu(c[0], broadcast_to(c[1], c[0].shape()))); }, 7},
        {"Reciprocal", [](Call& c) { c.give(1 / c[0]); }},
        {"Relu", unary<relu>},
        {"Round", unary<round>},
        {"Scale", [](Call& c) { c.give(c[0] * c.real("scale", 1)); }},
        {"ScaledTanh", [](Call& c) { c.give(tanh(c[0] * c.real("beta")) * c.real("alpha")); }},
        {"Selu", import_selu, 6},
        {"Shrink", import_shrink},
        {"Sigmoid", unary<sigmoid>},
        {"Sign", unary<sign>},
        {"Sin", unary<sin>},
        {"Sinh", unary<sinh>},
        {"Softplus", unary<softplus>},
        {"Softsign", unary<softsign>},
        {"Sqrt", unary<sqrt>},
        {"Sub", [](Call& c) { c.give(c[0] - c[1]); }},
        {"Sum", [](Call& c) { c.give(combined<operator+ >(c.inputs())); }},
        {"SwiGLU", [](Call& c) { c.give(swish(c[0], c.real("alpha", 1)) * c[1]); }},
        {"Swish", [](Call& c) { c.give(swish(c[0], c.real("alpha", 1))); }},
        {"Tan", unary<tan>},
        {"Tanh", unary<tanh>},
        {"ThresholdedRelu", [](Call& c) { c.give(thresholded_relu(c[0], c.real("alpha", 1))); }},
        {"Where", [](Call& c) { c.give(where(c[0], c[1], c[2])); }},
        {"Xor", binary<operator^ >},
    };
}

}  // namespace ferrule::onnx
