#include "ferrule/nn/layers.hpp"

#include <cmath>

#include "ferrule/ops.hpp"
#include "nn/formulas.hpp"
#include "ops/lowering.hpp"

namespace ferrule::nn {
namespace {

using ops::Values;

Distribution for_fan_in(std::int64_t count) {
    return {.spread = 1 / std::sqrt(static_cast<double>(count))};
}

void require_positive(std::string_view layer, const Shape& numbers) {
    for (const std::int64_t number : numbers) require(number > 0, "{}: the size {} is not positive", layer, number);
}

/// A module with a "weight" and perhaps a "bias", both in the type of its input.
using Affine = std::function<Value(const Value& x, const Value& weight, const std::optional<Value>& bias)>;

Module with_weights(const Parameter& weight, const std::optional<Parameter>& bias, Affine formula) {
    std::vector<Member> members{{"weight", weight}};
    if (bias) members.push_back({"bias", *bias});
    return {members, [=, formula = std::move(formula)](Pass& pass, const Value& x) {
                ops::require_float(x);
                const auto value = [&](const Parameter& parameter) { return cast(pass[parameter], x.dtype()); };
                return formula(x, value(weight), bias ? std::optional(value(*bias)) : std::nullopt);
            }};
}

/// `shape` is the weight's. All but its first axis count as the inputs of one output.
Module with_random_weights(std::string_view layer, const Shape& shape, std::int64_t outputs, bool has_bias,
                           Affine formula) {
    require_positive(layer, shape);
    const Distribution distribution = for_fan_in(element_count(shape) / shape[0]);
    const Parameter weight(shape, distribution);
    return with_weights(weight, has_bias ? std::optional(Parameter({outputs}, distribution)) : std::nullopt,
                        std::move(formula));
}

Module with_unit_weights(const Shape& shape, Affine formula) {
    return with_weights(Parameter(shape, {.mean = 1}), Parameter(shape, {}), std::move(formula));
}

Shape filter_shape(std::int64_t first, std::int64_t second, const Shape& window, std::int64_t groups) {
    require(groups > 0 && first % groups == 0 && second % groups == 0, "{} groups do not divide {} and {} channels",
            groups, first, second);
    Shape shape{first, second / groups};
    shape.insert(shape.end(), window.begin(), window.end());
    return shape;
}

Module sequential(const std::vector<Module>& layers) {
    std::vector<Member> members;
    members.reserve(layers.size());
    for (const Module& layer : layers) members.push_back({std::to_string(members.size()), layer});
    return {members, [layers](Pass& pass, const Values& inputs) {
                Values values = inputs;
                for (std::size_t i = 0; i < layers.size(); ++i) {
                    try {
                        values = layers[i](pass, values);
                    } catch (const Error&) {
                        rethrow_with_context(fmt::format("layer {}", i));
                    }
                }
                return values;
            }};
}

Module batch_norm_layer(std::int64_t channels, const BatchNormOptions& options) {
    const Parameter weight({channels}, {.mean = 1});
    const Parameter bias({channels}, {});
    const RunningStatistics running{Parameter::statistic(bias.values()), Parameter::statistic(weight.values())};
    return {{{"weight", weight}, {"bias", bias}, {"running_mean", running.mean}, {"running_var", running.variance}},
            [=](Pass& pass, const Value& x) {
                return apply_batch_norm(pass, x, pass[weight], pass[bias], running, options);
            }};
}

Module dropout_layer(double probability) {
    require(probability >= 0 && probability <= 1, "Dropout: the probability {} is not in [0, 1]", probability);
    return {{}, [=](Pass& pass, const Value& x) {
                return apply_dropout(pass, x, full(x.graph(), x.dtype() == f64 ? f64 : f32, {}, probability));
            }};
}

Module embedding_layer(std::int64_t count, std::int64_t width) {
    require_positive("Embedding", {count, width});
    const Parameter weight({count, width}, {.spread = 1, .noise = Noise::normal});
    return {{{"weight", weight}},
            [=](Pass& pass, const Value& x) { return take(pass[weight], is_float(x.dtype()) ? cast(x, i64) : x); }};
}

/// Moves the output gate from the last place, where PyTorch has it, to the second.
Value in_onnx_order(const Value& gates, std::int64_t hidden) {
    const std::vector<Value> parts = split(gates, 0, {hidden, 2 * hidden, hidden});
    return concat({parts[0], parts[2], parts[1]}, 0);
}

Module lstm_layer(std::int64_t inputs, std::int64_t hidden, bool reverse) {
    require_positive("Lstm", {inputs, hidden});
    const Parameter from_input({4 * hidden, inputs}, for_fan_in(hidden));
    const Parameter from_hidden({4 * hidden, hidden}, for_fan_in(hidden));
    const Parameter input_bias({4 * hidden}, for_fan_in(hidden));
    const Parameter hidden_bias({4 * hidden}, for_fan_in(hidden));
    return {{{"weight_ih", from_input}, {"weight_hh", from_hidden}, {"bias_ih", input_bias}, {"bias_hh", hidden_bias}},
            [=](Pass& pass, const Value& x) {
                const auto value = [&](const Parameter& parameter) {
                    return in_onnx_order(cast(pass[parameter], x.dtype()), hidden);
                };
                const RecurrentWeights weights{value(from_input), value(from_hidden), value(input_bias),
                                               value(hidden_bias)};
                return transpose(lstm(transpose(x, 0, 1), weights, {.reverse = reverse}).outputs, 0, 1);
            }};
}

/// Reads each picture of the batch along one axis from a random start, and perhaps backwards.
Value vary_along(Pass& pass, const Value& x, int axis, double shift, bool flips) {
    const Graph graph = x.graph();
    Extents for_each_picture(x.rank(), 1);
    for_each_picture[0] = x.extent(0);
    const Value last = extent_value(graph, x.extent(axis) - 1, i32);
    const Value reach = floor(extent_value(graph, x.extent(axis), f32) * shift + 0.5);
    const Value moved = floor(random_uniform(pass.draw(), for_each_picture) * ((2 * reach) + 1)) - reach;
    Value places = clip(cast(ops::coordinate(x, axis), i32) + cast(moved, i32), 0, last);
    if (flips) places = where(random_uniform(pass.draw(), for_each_picture) < 0.5, last - places, places);
    return take_along_axis(x, broadcast_to(places, x.shape()), axis);
}

Module augment_layer(const AugmentOptions& options) {
    require(options.shift >= 0 && options.shift <= 1, "Augment: the shift {} is not in [0, 1]", options.shift);
    return {{}, [=](Pass& pass, const Value& x) {
                if (x.rank() != 4) fail("Augment: it needs a batch of pictures, not {}", to_string(x.shape()));
                if (!pass.is_training()) return x;
                const int rows = options.layout == ImageLayout::nchw ? 2 : 1;
                return ops::named("augment", x, [&] {
                    const Value moved = vary_along(pass, x, rows, options.shift, false);
                    return vary_along(pass, moved, rows + 1, options.shift, options.flip);
                });
            }};
}

}  // namespace

Sequential::Sequential(const std::vector<Module>& layers) : Module(sequential(layers)) {}

Linear::Linear(std::int64_t inputs, std::int64_t outputs, const LinearOptions& options)
    : Module(with_random_weights("Linear", {outputs, inputs}, outputs, options.bias,
                                 [=](const Value& x, const Value& weight, const std::optional<Value>& bias) {
                                     return linear(x.rank() > 2 && x.extent(-1) != inputs ? flatten(x, 1) : x, weight,
                                                   bias);
                                 })) {}

Conv::Conv(std::int64_t inputs, std::int64_t outputs, const Shape& window, const ConvLayerOptions& options)
    : Module(with_random_weights("Conv", filter_shape(outputs, inputs, window, options.groups), outputs, options.bias,
                                 [o = options](const Value& x, const Value& weight, const std::optional<Value>& bias) {
                                     return conv(x, weight, {bias, o.strides, o.dilations, o.padding, o.groups});
                                 })) {}

ConvTranspose::ConvTranspose(std::int64_t inputs, std::int64_t outputs, const Shape& window,
                             const ConvLayerOptions& options)
    : Module(with_random_weights(
          "ConvTranspose", filter_shape(inputs, outputs, window, options.groups), outputs, options.bias,
          [o = options](const Value& x, const Value& weight, const std::optional<Value>& bias) {
              return conv_transpose(x, weight, {bias, o.strides, o.dilations, o.padding, o.output_padding, o.groups});
          })) {}

MaxPool::MaxPool(const PoolOptions& options) : Module([=](const Value& x) { return max_pool(x, options); }) {}

AveragePool::AveragePool(const PoolOptions& options)
    : Module([=](const Value& x) { return average_pool(x, options); }) {}

LocalResponseNorm::LocalResponseNorm(std::int64_t size, const LocalResponseOptions& options)
    : Module([=](const Value& x) { return local_response_norm(x, size, options); }) {}

GlobalAveragePool::GlobalAveragePool() : Module([](const Value& x) { return mean(x, ops::axes_from(2, x.rank())); }) {}

Flatten::Flatten() : Module([](const Value& x) { return flatten(x, 1); }) {}

PixelShuffle::PixelShuffle(std::int64_t factor) : Module([=](const Value& x) { return depth_to_space(x, factor); }) {}

PRelu::PRelu(std::int64_t channels)
    : Module(with_weights(Parameter({channels}, {.mean = 0.25}), std::nullopt,
                          [](const Value& x, const Value& slope, const std::optional<Value>& /*bias*/) {
                              return leaky_relu(x, ops::along(slope, 1, x.rank()));
                          })) {}

BatchNorm::BatchNorm(std::int64_t channels, const BatchNormOptions& options)
    : Module(batch_norm_layer(channels, options)) {}

LayerNorm::LayerNorm(const Shape& shape, const NormLayerOptions& options)
    : Module(with_unit_weights(shape, [=](const Value& x, const Value& weight, const std::optional<Value>& bias) {
          return layer_norm(x, -weight.rank(), {weight, bias, options.epsilon});
      })) {}

GroupNorm::GroupNorm(std::int64_t groups, std::int64_t channels, const NormLayerOptions& options)
    : Module(with_unit_weights({channels}, [=](const Value& x, const Value& weight, const std::optional<Value>& bias) {
          return group_norm(x, groups, {weight, bias, options.epsilon});
      })) {}

Dropout::Dropout(double probability) : Module(dropout_layer(probability)) {}

Embedding::Embedding(std::int64_t count, std::int64_t width) : Module(embedding_layer(count, width)) {}

Lstm::Lstm(std::int64_t inputs, std::int64_t hidden, const LstmLayerOptions& options)
    : Module(lstm_layer(inputs, hidden, options.reverse)) {}

Augment::Augment(const AugmentOptions& options) : Module(augment_layer(options)) {}

}  // namespace ferrule::nn
