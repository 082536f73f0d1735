#include "common.hpp"

namespace ferrule::python {
namespace {

template <class... Operands>
struct Function {
    const char* name;
    Value (*apply)(const Operands&...);
    const char* summary = "As in NumPy.";
};

void define_unary(nb::module_& module) {
    const std::initializer_list<Function<Value>> functions{
        {"abs", abs},
        {"sign", sign},
        {"square", square},
        {"round", round},
        {"floor", floor},
        {"ceil", ceil},
        {"sqrt", sqrt},
        {"exp", exp},
        {"expm1", expm1},
        {"log", log},
        {"log1p", log1p},
        {"sin", sin},
        {"cos", cos},
        {"tan", tan},
        {"asin", asin},
        {"acos", acos},
        {"atan", atan},
        {"sinh", sinh},
        {"cosh", cosh},
        {"tanh", tanh},
        {"asinh", asinh},
        {"acosh", acosh},
        {"atanh", atanh},
        {"isnan", isnan},
        {"isinf", isinf},
        {"rsqrt", rsqrt, "1 / sqrt(x)."},
        {"erf", erf, "The error function."},
        {"popcount", popcount, "The number of bits that are 1, as u8."},
        {"relu", relu, "maximum(x, 0)."},
        {"sigmoid", sigmoid, "1 / (1 + exp(-x))."},
        {"hard_swish", hard_swish, "x * hard_sigmoid(x)."},
        {"softplus", softplus, "log(1 + exp(x)), without overflow."},
        {"softsign", softsign, "x / (1 + abs(x))."},
        {"mish", mish, "x * tanh(softplus(x))."},
        {"gelu", gelu, "x times the normal distribution's cumulative function of x."},
        {"gelu_tanh", gelu_tanh, "The approximation of `gelu` by tanh."},
    };
    for (const auto& [name, apply, summary] : functions) module.def(name, apply, "x"_a, summary);
}

void define_activations(nb::module_& module) {
    module.def("leaky_relu", leaky_relu, "x"_a, "slope"_a = 0.01, "x * slope where x is negative, else x.");
    module.def("elu", elu, "x"_a, "alpha"_a = 1.0, "alpha * (exp(x) - 1) where x is negative, else x.");
    module.def("celu", celu, "x"_a, "alpha"_a = 1.0, "alpha * elu(x / alpha).");
    module.def("selu", [](const Value& x) { return selu(x); }, "x"_a, "The self-normalising multiple of `elu`.");
    module.def("swish", swish, "x"_a, "alpha"_a = 1.0, "x * sigmoid(alpha * x), also called SiLU.");
    module.def("hard_sigmoid", hard_sigmoid, "x"_a, "slope"_a = 1.0 / 6, "offset"_a = 0.5,
               "clip(x * slope + offset, 0, 1).");
    module.def("softmax", softmax, "x"_a, "axes"_a = -1, "exp(x), scaled to sum to 1 over some axes.");
    module.def("log_softmax", log_softmax, "x"_a, "axes"_a = -1, "log(softmax(x, axes)), without underflow.");
}

void define_conversions(nb::module_& module) {
    module.def(
        "cast", [](const Value& x, DType dtype) { return cast(x, dtype); }, "x"_a, "dtype"_a,
        "Converts each element. Float to integer drops the fraction and saturates.");
    module.def("bit_cast", static_cast<Value (*)(const Value&, DType)>(bit_cast), "x"_a, "dtype"_a,
               "The bits of each element as another type of the same width.");
    module.def(
        "quantize", [](const Value& x, const Value& scale, const Value& zero) { return quantize(x, scale, zero); },
        "x"_a, "scale"_a, "zero_point"_a,
        "x / scale + zero_point, rounded and saturated to the type of the zero point.");
    module.def(
        "dequantize", [](const Value& x, const Value& scale, const Value& zero) { return dequantize(x, scale, zero); },
        "x"_a, "scale"_a, "zero_point"_a, "(x - zero_point) * scale, in the type of the scale.");
}

}  // namespace

void define_elementwise(nb::module_& module) {
    define_unary(module);
    define_activations(module);
    define_conversions(module);
    const std::initializer_list<Function<Operand, Operand>> functions{
        {"minimum", minimum}, {"maximum", maximum}, {"fmod", fmod}, {"mod", mod}, {"pow", pow}, {"atan2", atan2}};
    for (const auto& [name, apply, summary] : functions) module.def(name, apply, "a"_a, "b"_a, summary);
    using Ternary = Value (*)(const Value&, const Operand&, const Operand&);
    module.def("clip", static_cast<Ternary>(clip), "x"_a, "low"_a, "high"_a, "minimum(maximum(x, low), high).");
    module.def("where", static_cast<Ternary>(where), "condition"_a, "a"_a, "b"_a,
               "`a` where the condition holds, else `b`. One of the two must be a value.");
}

}  // namespace ferrule::python
