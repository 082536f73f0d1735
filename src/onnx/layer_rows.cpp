#include <cmath>

#include "ferrule/ops.hpp"
#include "onnx/sliding.hpp"
#include "onnx/table.hpp"
#include "ops/keep.hpp"
#include "ops/lowering.hpp"
#include "ops/sliding.hpp"

namespace ferrule::onnx {
namespace {

using ops::keep;

void import_gemm(Call& c) {
    require((c[0].rank() == 2 || c.opset() >= 29) && c[1].rank() == 2, "it needs two matrices");
    const auto scaled = [](const Value& x, double factor) {
        if (factor == 1) return x;
        return is_float(x.dtype()) || factor == std::trunc(factor) ? x * factor
                                                                   : cast(cast(x, f64) * factor, x.dtype());
    };
    const Value a = c.flag("transA") && c[0].rank() > 1 ? transpose(c[0]) : c[0];
    const Value b = c.flag("transB") ? transpose(c[1]) : c[1];
    const Value product = scaled(matmul(a, b), c.real("alpha", 1));
    const double beta = c.real("beta", 1);
    c.give(c.has(2) && beta != 0 ? product + broadcast_to(scaled(c[2], beta), product.shape()) : product);
}

void import_conv(Call& c) {
    ConvOptions options = read_conv_options(c);
    options.bias = c.optional(2);
    c.give(conv(c[0], c[1], options));
}

void import_deform_conv(Call& c) {
    ConvOptions options = read_conv_options(c);
    options.bias = c.optional(3);
    // The offsets' shape says the same.
    c.ignore("offset_group");
    c.give(deform_conv(c[0], c[1], c[2], c.optional(4), options));
}

void import_causal_conv(Call& c) {
    require<Unsupported>(c.integer("dilation", 1) == 1, "a dilation is not supported");
    const bool activates = c.choice<bool>("activation", {{"none", false}, {"silu", true}, {"swish", true}});
    const auto wide = [&](std::size_t index) {
        return c.has(index) ? std::optional(ops::widen(c[index])) : std::nullopt;
    };
    const auto [output, past] = causal_conv(ops::widen(c[0]), ops::widen(c[1]), {.bias = wide(2), .past = wide(3)});
    c.give(cast(activates ? swish(output) : output, c[0].dtype()));
    c.give(cast(past, c[0].dtype()));
}

/// The padding that gives a transposed convolution the extents in `output_shape`.
Padding padding_for_shape(Call& c, const ConvTransposeOptions& options) {
    ops::require_rank(c[1], 3);
    const int count = c[1].rank() - 2;
    const Shape shape = c.integers("output_shape");
    require(std::ssize(shape) >= count, "output_shape has too few extents");
    ops::Sliding s = ops::make_sliding(ops::part(c[1].shape(), 2, count + 2), options.strides, options.dilations, {});
    const Shape extra = ops::for_each_axis(options.output_padding, count, "amounts of output padding");
    for (int i = 0; i < count; ++i) {
        const Extent whole = ((c[0].extent(i + 2) - 1) * s.strides[i]) + s.spans[i] + extra[i];
        ops::share_padding(s, i, whole - shape[shape.size() - count + i],
                           options.padding.same().value_or(Padding::Same::lower));
    }
    return {s.before, s.after};
}

void import_conv_transpose(Call& c) {
    const ConvOptions common = read_conv_options(c);
    ConvTransposeOptions options{.bias = c.optional(2),
                                 .strides = common.strides,
                                 .dilations = common.dilations,
                                 .padding = common.padding,
                                 .output_padding = c.integers("output_padding", Shape{0}),
                                 .groups = common.groups};
    if (c.has("output_shape")) options.padding = padding_for_shape(c, options);
    c.give(conv_transpose(c[0], c[1], options));
}

NormOptions read_norm_options(Call& c) {
    // Statistics are always kept in f32 or wider.
    c.ignore("stash_type");
    return {.scale = c[1], .bias = c.optional(2), .epsilon = c.real("epsilon", 1e-5)};
}

void import_training_batch_norm(Call& c, const NormOptions& options, double momentum) {
    Axes axes = ops::axes_from(2, c[0].rank());
    axes.push_back(0);
    const std::vector statistics{mean(ops::widen(c[0]), axes), variance(ops::widen(c[0]), axes)};
    c.give(batch_norm(c[0], statistics[0], statistics[1], options));
    for (const int i : {0, 1}) c.give((c[3 + i] * momentum) + cast(statistics[i] * (1 - momentum), c[3 + i].dtype()));
    if (c.opset() >= 14) return;
    for (const Value& statistic : statistics) c.give(cast(statistic, c[0].dtype()));
}

void import_batch_norm(Call& c) {
    const NormOptions options = read_norm_options(c);
    const double momentum = c.real("momentum", 0.9);
    // Before opset 14, asking for the statistics meant training.
    if (c.flag("training_mode", c.opset() < 14 && c.output_count() > 1))
        return import_training_batch_norm(c, options, momentum);
    if (c.flag("spatial", true)) return c.give(batch_norm(c[0], c[3], c[4], options));
    // Every element of a sample has statistics of its own.
    const NormOptions flat{flatten(c[1]), flatten(c[2]), options.epsilon};
    c.give(reshape(batch_norm(flatten(c[0], 1), flatten(c[3]), flatten(c[4]), flat), c[0].shape()));
}

void import_group_norm(Call& c) {
    const std::int64_t groups = c.integer("num_groups");
    NormOptions options = read_norm_options(c);
    if (c.opset() < 21) {
        // There used to be a scale and a bias for each group.
        options.scale = repeat(c[1], {c[0].extent(1) / c[1].extent(0)});
        options.bias = repeat(c[2], {c[0].extent(1) / c[2].extent(0)});
    }
    c.give(group_norm(c[0], groups, options));
}

void import_layer_norm(Call& c) {
    const NormOptions options = read_norm_options(c);
    const int first = normalize_axis(c.axis("axis", -1), c[0].rank());
    c.give(layer_norm(c[0], first, options));
    if (c.output_count() < 2) return;
    const Axes axes = ops::axes_from(first, c[0].rank());
    const DType stash = c.dtype("stash_type", f32);
    c.give(cast(mean(ops::widen(c[0]), axes, keep), stash));
    c.give(cast(rsqrt(variance(ops::widen(c[0]), axes, keep) + options.epsilon), stash));
}

void import_lrn(Call& c) {
    c.give(
        local_response_norm(c[0], c.integer("size"),
                            {.alpha = c.real("alpha", 1e-4), .beta = c.real("beta", 0.75), .bias = c.real("bias", 1)}));
}

void import_rms_norm(Call& c) {
    c.give(cast(rms_norm(c[0], c.axis("axis", -1), read_norm_options(c)), c[1].dtype()));
}

}  // namespace

Padding read_padding(Call& c) {
    const Extents pads = ir::to_extents(c.integers("pads", Shape()));
    require(pads.empty() || std::ssize(pads) == 2 * (c[0].rank() - 2L), "it has {} pads for an input of {} axes",
            pads.size(), c[0].rank());
    const Padding given(ops::part(pads, 0, pads.size() / 2), ops::part(pads, pads.size() / 2, pads.size()));
    return c.choice<Padding>("auto_pad", {{"NOTSET", given},
                                          {"", given},
                                          {"VALID", {}},
                                          {"SAME_UPPER", Padding::Same::upper},
                                          {"SAME_LOWER", Padding::Same::lower}});
}

ConvOptions read_conv_options(Call& c) {
    // The weights' shape says the same.
    c.ignore("kernel_shape");
    return {.strides = c.integers("strides", Shape{1}),
            .dilations = c.integers("dilations", Shape{1}),
            .padding = read_padding(c),
            .groups = c.integer("group", 1)};
}

Rows layer_rows() {
    return {
        {"BatchNormalization", import_batch_norm, 7},
        {"CausalConvWithState", import_causal_conv},
        {"Conv", import_conv},
        {"ConvTranspose", import_conv_transpose},
        {"DeformConv", import_deform_conv},
        {"Det", [](Call& c) { c.give(determinant(c[0])); }},
        {"Einsum", [](Call& c) { c.give(einsum(c.text("equation"), c.inputs())); }},
        {"Gemm", import_gemm, 7},
        {"GroupNormalization", import_group_norm},
        {"InstanceNormalization", [](Call& c) { c.give(instance_norm(c[0], read_norm_options(c))); }},
        {"LayerNormalization", import_layer_norm},
        {"LRN", import_lrn},
        {"MatMul", [](Call& c) { c.give(matmul(c[0], c[1])); }},
        {"RMSNormalization", import_rms_norm},
    };
}

}  // namespace ferrule::onnx
