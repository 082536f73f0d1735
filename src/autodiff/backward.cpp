#include "ferrule/ops/backward.hpp"

#include "autodiff/rules.hpp"
#include "ferrule/autodiff.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/keep.hpp"

namespace ferrule {
namespace {

using namespace ops;
using autodiff::scaled;

/// The gradient of `x` in `forward(x)`. A result that it does not need costs nothing.
template <class Forward>
Value through(std::string_view name, const Value& gradient, const Value& x, Forward forward) {
    return named(name, gradient, [&] { return gradients({forward(x)}, {gradient}, {x})[0]; });
}

/// Stands for the operand of a linear operator, whose gradient depends on its shape alone.
Value stand_in(const Value& gradient, const Extents& shape) {
    return full(gradient.graph(), gradient.dtype(), shape, 0);
}

ConvOptions without_bias(ConvOptions options) {
    options.bias.reset();
    return options;
}

void require_result_shape(const Value& gradient, const Value& y) {
    emit(ir::Map{Op::add}, {gradient, y});
}

Axes all_but_channels(const Value& x) {
    require_rank(x, 2);
    Axes axes = all_axes(x.rank());
    axes.erase(axes.begin() + 1);
    return axes;
}

/// [channels] in the type of `like`, and in a shape that broadcasts to it.
Value spread(const Value& vector, const Value& like) {
    require_float(vector);
    return along(broadcast_to(cast(vector, like.dtype()), {like.extent(1)}), 1, like.rank());
}

Value channel_mean(const Value& x) {
    return mean(x, all_but_channels(x));
}

/// One factor for each channel takes the centred input to the result.
Value factor_of(const Value& inverse_deviation, const std::optional<Value>& scale) {
    return scale ? inverse_deviation * cast(*scale, inverse_deviation.dtype()) : inverse_deviation;
}

BatchNormGradients norm_gradients(const Value& gradient, const Value& x, const Value& mean, const Value& variance,
                                  const NormOptions& options, bool statistics_vary) {
    const Value g = widen(gradient);
    const Value centred = widen(x) - spread(mean, g);
    const Value inverse_deviation = rsqrt(cast(variance, g.dtype()) + options.epsilon);
    // Neither sum depends on the other, so one pass makes both.
    const Value bias = channel_sum(g);
    const Value scale = channel_sum(g * centred) * inverse_deviation;
    Value inner = g;
    if (statistics_vary) {
        const Value count = extent_value(g.graph(), ir::product(permuted(g.shape(), all_but_channels(g))), g.dtype());
        inner = g - spread(bias / count, g) - (centred * spread(scale * inverse_deviation / count, g));
    }
    return {narrow(inner * spread(factor_of(inverse_deviation, options.scale), g), x.dtype()), scale, bias};
}

}  // namespace

Value conv_input_gradient(const Value& gradient, const Value& weights, const Extents& input_shape,
                          const ConvOptions& options) {
    return through("conv_input_gradient", gradient, stand_in(gradient, input_shape),
                   [&](const Value& x) { return conv(x, weights, without_bias(options)); });
}

Value conv_filter_gradient(const Value& gradient, const Value& x, const Extents& window, const ConvOptions& options) {
    return named("conv_filter_gradient", gradient, [&] {
        require(options.groups > 0, "the number of groups is {}", options.groups);
        const Value weights = stand_in(gradient, joined({gradient.extent(1), x.extent(1) / options.groups}, window));
        return gradients({conv(x, weights, without_bias(options))}, {gradient}, {weights})[0];
    });
}

Value channel_sum(const Value& gradient) {
    return float_formula("channel_sum", gradient, [](const Value& g) { return sum(g, all_but_channels(g)); });
}

Value max_pool_gradient(const Value& gradient, const Value& x, const PoolOptions& options) {
    return through("max_pool_gradient", gradient, x, [&](const Value& v) { return max_pool(v, options); });
}

Value max_pool_gradient(const Value& gradient, const Value& x, const Value& y, const PoolOptions& options) {
    return named("max_pool_gradient", gradient, [&] {
        require_float(x);
        const Value pooled = max_pool(x, options);
        require_result_shape(gradient, pooled);
        require_result_shape(y, pooled);
        return autodiff::through_max_pool(pooled, x, gradient, y);
    });
}

Value average_pool_gradient(const Value& gradient, const Extents& input_shape, const PoolOptions& options) {
    return through("average_pool_gradient", gradient, stand_in(gradient, input_shape),
                   [&](const Value& x) { return average_pool(x, options); });
}

Value relu_gradient(const Value& gradient, const Value& x) {
    return named("relu_gradient", gradient, [&] { return where(x > 0, gradient, 0); });
}

Value clip_gradient(const Value& gradient, const Value& x, const Operand& low, const Operand& high) {
    return named("clip_gradient", gradient, [&] { return where((x > low) & (x < high), gradient, 0); });
}

Value softmax_gradient(const Value& gradient, const Value& y, const AxisSet& axes) {
    return float_formula("softmax_gradient", gradient, [&](const Value& g) {
        const Value weights = widen(y);
        return scaled(g - sum(scaled(g, weights), axes, keep), weights);
    });
}

Value log_softmax_gradient(const Value& gradient, const Value& y, const AxisSet& axes) {
    return float_formula("log_softmax_gradient", gradient,
                         [&](const Value& g) { return g - scaled(sum(g, axes, keep), exp(widen(y))); });
}

Value local_response_norm_gradient(const Value& gradient, const Value& x, std::int64_t size,
                                   const LocalResponseOptions& options) {
    return through("local_response_norm_gradient", gradient, x,
                   [&](const Value& v) { return local_response_norm(v, size, options); });
}

BatchNormResult batch_norm_training(const Value& x, const NormOptions& options) {
    return named("batch_norm_training", x, [&] {
        require_float(x);
        const Value wide = widen(x);
        // One pass finds both moments. Taking them around an element of the channel keeps them from cancelling.
        Value pivot = stop_gradient(wide);
        for (const int axis : all_but_channels(x)) pivot = narrow(pivot, axis, 0, 1);
        const Value shifted = wide - pivot;
        const Value offset = channel_mean(shifted);
        const Value variance = maximum(channel_mean(square(shifted)) - square(offset), 0);
        const Value mean = offset + flatten(pivot);

        const auto parameter = [&](const std::optional<Value>& given, int absent) {
            return given ? flatten(spread(*given, wide)) : full_like(mean, absent);
        };
        const auto forward = [&](const Values& in) {
            const Value v = widen(in[0]);
            const Value factor = factor_of(rsqrt(in[4] + options.epsilon), in[1]);
            return narrow(((v - spread(in[3], v)) * spread(factor, v)) + spread(in[2], v), x.dtype());
        };
        // The gradient of `x` accounts for the statistics, which therefore get none.
        const auto backward = [&](const Values& in, const Value& /*y*/, const Value& g) {
            const BatchNormGradients found =
                norm_gradients(g, in[0], in[3], in[4], {.scale = in[1], .epsilon = options.epsilon}, true);
            return Values{found.x, found.scale, found.bias, full_like(in[3], 0), full_like(in[4], 0)};
        };
        const Values operands{x, parameter(options.scale, 1), parameter(options.bias, 0), stop_gradient(mean),
                              stop_gradient(variance)};
        return BatchNormResult{custom_gradient(operands, forward, backward), mean, variance};
    });
}

BatchNormGradients batch_norm_gradient(const Value& gradient, const Value& x, const Value& mean, const Value& variance,
                                       const NormOptions& options) {
    return named("batch_norm_gradient", gradient, [&] {
        require_result_shape(gradient, x);
        return norm_gradients(gradient, x, mean, variance, options, false);
    });
}

BatchNormGradients batch_norm_training_gradient(const Value& gradient, const Value& x, const Value& mean,
                                                const Value& variance, const NormOptions& options) {
    return named("batch_norm_training_gradient", gradient, [&] {
        require_result_shape(gradient, x);
        return norm_gradients(gradient, x, mean, variance, options, true);
    });
}

}  // namespace ferrule
