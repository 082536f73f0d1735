#include "ferrule/autodiff.hpp"
#include "ferrule/ops.hpp"
#include "operators/cases.hpp"

// Rows whose outputs are gradients. The check by finite differences then tests their second derivatives.

namespace ferrule::test {
namespace {

using enum Kind;

Shape shape_of_value(const Value& x) {
    Shape shape;
    for (const Extent& extent : x.shape()) shape.push_back(extent.evaluate({}));
    return shape;
}

void output_gradients(Sample& s, const Value& y, const std::vector<Value>& xs) {
    s.outputs(gradients({y}, {s.input(shape_of_value(y))}, xs));
}

void add_convolution(Table& table, const std::string& name, const Types& types, const Shape& input, const Shape& filter,
                     const ConvOptions& options) {
    table.add("gradients_of_" + name, types, contraction, [=](Sample& s) {
        const Value x = s.input(input);
        const Value weights = s.input(filter);
        const Value y = conv(x, weights, options);
        const Value g = s.input(shape_of_value(y));
        const Extents window(filter.begin() + 2, filter.end());
        s.outputs({conv_input_gradient(g, weights, x.shape(), options), conv_filter_gradient(g, x, window, options),
                   channel_sum(g)});
    });
}

void add_contractions(Table& table) {
    add_convolution(table, "conv", float_types, {2, 8, 9, 7}, {16, 8, 3, 3}, {.padding = 1});
    add_convolution(table, "conv_in_parts", {f32, bf16}, {64, 2, 7, 36}, {4, 2, 3, 3}, {.padding = 1});
    add_convolution(table, "conv_in_uneven_bands", {f32}, {8, 2, 23, 50}, {4, 2, 3, 3}, {.strides = {2}, .padding = 1});
    add_convolution(table, "conv_of_a_large_image", {f32}, {1, 1, 367, 360}, {2, 1, 3, 1}, {});
    add_convolution(table, "conv_strided", {f32, f16}, {3, 8, 8, 10}, {8, 8, 3, 3}, {.strides = {2}, .padding = 1});
    add_convolution(table, "conv_of_three_channels", {f32, bf16}, {40, 3, 18, 20}, {8, 3, 5, 5},
                    {.strides = {2}, .padding = 2});
    add_convolution(table, "conv_in_groups_and_parts", {f32}, {40, 4, 9, 8}, {6, 2, 3, 3}, {.padding = 1, .groups = 2});
    add_convolution(table, "conv_shortcut", {f32, bf16}, {2, 8, 7, 8}, {16, 8, 1, 1}, {.strides = {2}});
    add_convolution(table, "conv_uneven", {f32}, {2, 6, 11, 9}, {4, 3, 2, 3},
                    {.strides = {3, 1}, .dilations = {2, 2}, .padding = {{3, 0}, {0, 2}}, .groups = 2});
    add_convolution(table, "conv_depthwise", {f32}, {2, 4, 7, 6}, {8, 1, 3, 3},
                    {.strides = {2}, .padding = 1, .groups = 4});
    add_convolution(table, "conv_dilated_and_strided", {f32}, {3, 5, 11, 13}, {26, 5, 2, 3},
                    {.strides = {2, 3}, .dilations = {3, 2}, .padding = {{3, 0}, {1, 2}}});
    add_convolution(table, "conv_of_many_channels", {f32}, {5, 40, 4, 3}, {136, 40, 3, 3}, {.padding = 1});
    add_convolution(table, "conv_1d", {f32}, {3, 2, 1301}, {5, 2, 7}, {.strides = {2}, .padding = 3});
    add_convolution(table, "conv_3d", {f32}, {1, 2, 4, 5, 3}, {3, 2, 2, 3, 2}, {.padding = 1});
    table.add("gradients_of_long_linear", {f32, bf16}, contraction, [](Sample& s) {
        const Value weights = s.input({4, 3});
        output_gradients(s, linear(s.input({3100, 3}), weights), {weights});
    });
}

void add_layers(Table& table) {
    table.add("gradients_of_pooling", float_types, rounded, [](Sample& s) {
        const Value x = s.input({2, 3, 7, 8});
        const PoolOptions options{.window = {3, 3}, .strides = {2}, .padding = 1};
        const Value g = s.input({2, 3, 4, 4});
        s.outputs({max_pool_gradient(g, x, options), max_pool_gradient(g, x, max_pool(x, options), options),
                   average_pool_gradient(g, x.shape(), options)});
    });
    table.add("gradients_of_wide_pooling", {f32}, rounded, [](Sample& s) {
        const Value x = s.input({2, 11, 9});
        output_gradients(s, max_pool(x, {.window = {5, 4}, .strides = {2, 3}, .dilations = {2, 1}}), {x});
    });
    table.add("gradients_of_activations", float_types, rounded, [](Sample& s) {
        const Value x = s.input({5, 12});
        const Value g = s.input({5, 12});
        s.outputs({relu_gradient(g, x), clip_gradient(g, x, -0.5, 0.5), softmax_gradient(g, softmax(x)),
                   log_softmax_gradient(g, log_softmax(x, 0), 0),
                   local_response_norm_gradient(g, x, 3, {.alpha = 0.5})});
    });
    table.add("batch_norm_training", float_types, rounded, [](Sample& s) {
        const auto [y, mean, variance] =
            batch_norm_training(s.input({3, 4, 5, 2}), {.scale = s.input({4}), .bias = s.input({4})});
        s.outputs({y, mean, variance});
    });
    table.add("gradients_of_batch_norm", {f32, bf16}, rounded, [](Sample& s) {
        const Value x = s.input({3, 4, 6});
        const Value g = s.input({3, 4, 6});
        const Value mean = s.input({4});
        const Value variance = s.input({4}, {0.5, 1});
        const NormOptions options{.scale = s.input({4})};
        const BatchNormGradients frozen = batch_norm_gradient(g, x, mean, variance, options);
        s.outputs({frozen.x, frozen.scale, frozen.bias, batch_norm_training_gradient(g, x, mean, variance, options).x});
    });
    table.add("gradients_of_regions", {f32}, rounded, [](Sample& s) {
        const Value x = s.input({2, 3, 9, 11});
        const Value boxes = reshape(s.input_of({0.3, 1.1, 9.4, 7.7, -3.3, 2.1, 4.2, 14.6, 1.3, 0.6, 8.1, 5.2}), {3, 4});
        const Value samples = s.input(i32, {3}, {0, 1});
        s.outputs(gradients({roi_align(x, boxes, samples, {2, 3})}, {s.input({3, 3, 2, 3})}, {x, boxes}));
        s.outputs(gradients({roi_pool(x, boxes, samples, {2, 3})}, {s.input({3, 3, 2, 3})}, {x}));
    });
}

}  // namespace

void add_gradient_cases(Table& table) {
    add_contractions(table);
    add_layers(table);
}

}  // namespace ferrule::test
