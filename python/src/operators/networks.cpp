#include "common.hpp"

namespace ferrule::python {
namespace {

void define_convolutions(nb::module_& module) {
    module.def("linear", linear, "x"_a, "weights"_a, "bias"_a = nb::none(),
               "[..., in] times the transpose of the weights, [out, in], plus the bias.");
    module.def(
        "conv",
        [](const Value& x, const Value& weights, const MaybeValue& bias, const PerAxis& strides,
           const PerAxis& dilations, const Padding& padding, std::int64_t groups) {
            return conv(x, weights, {bias, strides.numbers, dilations.numbers, padding, groups});
        },
        "x"_a, "weights"_a, "bias"_a = nb::none(), nb::kw_only(), "strides"_a = 1, "dilations"_a = 1, "padding"_a = 0,
        "groups"_a = 1,
        "Cross-correlates [batch, channels, spatial...] with [out channels, channels / groups, window...].");
    module.def(
        "conv_transpose",
        [](const Value& x, const Value& weights, const MaybeValue& bias, const PerAxis& strides,
           const PerAxis& dilations, const Padding& padding, const PerAxis& extra, std::int64_t groups) {
            return conv_transpose(x, weights,
                                  {bias, strides.numbers, dilations.numbers, padding, extra.numbers, groups});
        },
        "x"_a, "weights"_a, "bias"_a = nb::none(), nb::kw_only(), "strides"_a = 1, "dilations"_a = 1, "padding"_a = 0,
        "output_padding"_a = 0, "groups"_a = 1,
        "The adjoint of `conv`. The weights are [channels, out channels / groups, window...].");
    for (const auto& [name, pool] : {std::pair{"max_pool", &max_pool}, {"average_pool", &average_pool}}) {
        module.def(
            name,
            [apply = pool](const Value& x, const Shape& window, const std::optional<PerAxis>& strides,
                           const PerAxis& dilations, const Padding& padding, bool ceil_mode, bool count_padding) {
                return apply(x, {window, strides ? strides->numbers : Shape(), dilations.numbers, padding, ceil_mode,
                                 count_padding});
            },
            "x"_a, "window"_a, nb::kw_only(), "strides"_a = nb::none(), "dilations"_a = 1, "padding"_a = 0,
            "ceil_mode"_a = false, "count_padding"_a = false,
            "Pools the last len(window) axes. By default the strides are the window.");
    }
}

/// Defines a norm that takes `Leading` after x, and then a scale, a bias and an epsilon.
template <class... Leading, class... Names>
void define_norm(nb::module_& module, const char* name, auto apply, const char* summary, const Names&... names) {
    module.def(
        name,
        [apply](const Value& x, const Leading&... leading, const MaybeValue& scale, const MaybeValue& bias,
                double epsilon) { return apply(x, leading..., NormOptions{scale, bias, epsilon}); },
        "x"_a, names..., nb::kw_only(), "scale"_a = nb::none(), "bias"_a = nb::none(),
        "epsilon"_a = NormOptions().epsilon, summary);
}

void define_norms(nb::module_& module) {
    define_norm<Value, Value>(module, "batch_norm", batch_norm, "Normalises each channel by given statistics.",
                              "mean"_a, "variance"_a);
    define_norm<>(module, "instance_norm", instance_norm, "Normalises each channel of each sample.");
    define_norm<std::int64_t>(module, "group_norm", group_norm, "Normalises runs of channels of each sample.",
                              "groups"_a);
    define_norm<int>(module, "layer_norm", layer_norm, "Normalises over the axes from one on.", "first_axis"_a = -1);
    define_norm<int>(module, "rms_norm", rms_norm, "Divides by the root mean square over the axes from one on.",
                     "first_axis"_a = -1);
    module.def("lp_normalize", lp_normalize, "x"_a, "axes"_a = -1, "p"_a = 2.0, "least"_a = 0.0,
               "Divides by the p-norm over some axes, or by `least` if that is more.");
}

/// Defines a resampling operator that takes its new size as a `Size`.
template <class Size>
void define_resize(nb::module_& module, const char* name,
                   Value (*apply)(const Value&, const Size&, const ResizeOptions&), const char* size,
                   const char* summary) {
    module.def(
        name,
        [apply](const Value& x, const Size& wanted, Interpolation interpolation, Coordinates coordinates,
                Rounding rounding,
                bool antialias) { return apply(x, wanted, {interpolation, coordinates, rounding, antialias}); },
        "x"_a, nb::arg(size), nb::kw_only(), "interpolation"_a = "nearest", "coordinates"_a = "half_pixel",
        "rounding"_a = "half_down", "antialias"_a = false, summary);
}

void define_sampling(nb::module_& module) {
    define_resize<Extents>(module, "resize", resize, "extents",
                           "Resamples the last len(extents) axes to those extents.");
    define_resize<std::vector<double>>(module, "rescale", rescale, "scales", "Resamples the last len(scales) axes.");
    module.def(
        "grid_sample",
        [](const Value& x, const Value& grid, bool align_corners, Interpolation interpolation, Border border) {
            return grid_sample(x, grid, {align_corners, interpolation, border});
        },
        "x"_a, "grid"_a, nb::kw_only(), "align_corners"_a = false, "interpolation"_a = "linear", "border"_a = "zeros",
        "Samples at the points of a grid, whose coordinates run from -1 to 1 over the image.");
}

void define_sequences(nb::module_& module) {
    module.def(
        "attention",
        [](const Value& queries, const Value& keys, const Value& values, const MaybeValue& mask,
           std::optional<double> scale, bool causal,
           const Extent& past) { return attention(queries, keys, values, {mask, scale, causal, past}); },
        "queries"_a, "keys"_a, "values"_a, nb::kw_only(), "mask"_a = nb::none(), "scale"_a = nb::none(),
        "causal"_a = false, "past"_a = 0, "Scaled dot-product attention on tensors of [..., heads, length, depth].");
    nb::class_<RecurrentWeights>(module, "RecurrentWeights",
                                 "[gates * hidden, inputs], [gates * hidden, hidden], and a bias for each.")
        .def(nb::init<Value, Value, MaybeValue, MaybeValue>(), "input"_a, "hidden"_a, "input_bias"_a = nb::none(),
             "hidden_bias"_a = nb::none());
    module.def(
        "gru",
        [](const Value& x, const RecurrentWeights& weights, const MaybeValue& hidden, const MaybeValue& lengths,
           bool reverse) {
            const RecurrentResult result = gru(x, weights, {hidden, lengths, reverse});
            return std::pair(result.outputs, result.hidden);
        },
        "x"_a, "weights"_a, nb::kw_only(), "initial_hidden"_a = nb::none(), "lengths"_a = nb::none(),
        "reverse"_a = false,
        "All outputs and the last, over [steps, batch, inputs]. The gates are update, reset and candidate.");
    module.def(
        "lstm",
        [](const Value& x, const RecurrentWeights& weights, const MaybeValue& hidden, const MaybeValue& cell,
           const MaybeValue& lengths, bool reverse) {
            const LstmResult result = lstm(x, weights, {hidden, lengths, reverse}, {cell});
            return std::tuple(result.outputs, result.hidden, result.cell);
        },
        "x"_a, "weights"_a, nb::kw_only(), "initial_hidden"_a = nb::none(), "initial_cell"_a = nb::none(),
        "lengths"_a = nb::none(), "reverse"_a = false,
        "All outputs, the last, and the last cell. The gates are input, output, forget and candidate.");
}

}  // namespace

void define_networks(nb::module_& module) {
    define_convolutions(module);
    define_norms(module);
    define_sampling(module);
    define_sequences(module);
    module.def(
        "cross_entropy",
        [](const Value& logits, const Value& targets, const MaybeValue& weights, std::optional<std::int64_t> ignored,
           LossReduction reduction) { return cross_entropy(logits, targets, {weights, ignored, reduction}); },
        "logits"_a, "targets"_a, nb::kw_only(), "weights"_a = nb::none(), "ignored_target"_a = nb::none(),
        "reduction"_a = "mean", "Of [batch, classes, ...] logits and [batch, ...] integer targets.");
}

}  // namespace ferrule::python
