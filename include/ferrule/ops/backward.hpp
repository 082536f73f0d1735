#pragma once

#include "ferrule/ops/convolution.hpp"
#include "ferrule/ops/normalization.hpp"
#include "ferrule/ops/operand.hpp"
#include "ferrule/ops/pooling.hpp"
#include "ferrule/ops/reduction.hpp"

// The backward operators, for those who write a backward pass themselves; `gradients` writes one for any graph.
// `gradient` is always that of the forward operator's result, and the options are the forward operator's.

namespace ferrule {

/// The gradient of the input of `conv`, which has the shape `input_shape`.
FERRULE_API Value conv_input_gradient(const Value& gradient, const Value& weights, const Extents& input_shape,
                                      const ConvOptions& options = {});
/// The gradient of the weights of `conv`, whose spatial extents are `window`.
FERRULE_API Value conv_filter_gradient(const Value& gradient, const Value& x, const Extents& window,
                                       const ConvOptions& options = {});
/// The sum over all axes of [batch, channels, ...] but the channels: the gradient of a bias.
FERRULE_API Value channel_sum(const Value& gradient);

/// Gives each window's gradient to its first largest element.
FERRULE_API Value max_pool_gradient(const Value& gradient, const Value& x, const PoolOptions& options);
/// The same, with the forward result `y` at hand: to the first element that equals it.
FERRULE_API Value max_pool_gradient(const Value& gradient, const Value& x, const Value& y, const PoolOptions& options);
/// The gradient of the input of `average_pool`, which has the shape `input_shape`.
FERRULE_API Value average_pool_gradient(const Value& gradient, const Extents& input_shape, const PoolOptions& options);

/// `gradient` where `x`, the input or the result of `relu`, is positive, else 0.
FERRULE_API Value relu_gradient(const Value& gradient, const Value& x);
/// `gradient` where `x` lies strictly between the bounds of `clip`, else 0.
FERRULE_API Value clip_gradient(const Value& gradient, const Value& x, const Operand& low, const Operand& high);
/// The gradient of the input of `softmax`, from its result `y`.
FERRULE_API Value softmax_gradient(const Value& gradient, const Value& y, const AxisSet& axes = -1);
/// The gradient of the input of `log_softmax`, from its result `y`.
FERRULE_API Value log_softmax_gradient(const Value& gradient, const Value& y, const AxisSet& axes = -1);
/// The gradient of the input of `local_response_norm`.
FERRULE_API Value local_response_norm_gradient(const Value& gradient, const Value& x, std::int64_t size,
                                               const LocalResponseOptions& options = {});

struct BatchNormResult {
    Value output;
    /// [channels], in f32 if `x` is a half. The variance is the mean square, without Bessel's correction.
    Value mean;
    Value variance;
};

/// Normalises each channel of [batch, channels, ...] by the batch's own statistics.
FERRULE_API BatchNormResult batch_norm_training(const Value& x, const NormOptions& options = {});

struct BatchNormGradients {
    Value x;
    /// [channels], of the statistics' type.
    Value scale;
    Value bias;
};

/// The gradients of `batch_norm`, whose statistics are constants.
FERRULE_API BatchNormGradients batch_norm_gradient(const Value& gradient, const Value& x, const Value& mean,
                                                   const Value& variance, const NormOptions& options = {});
/// The gradients of `batch_norm_training`, with the statistics that it gave.
FERRULE_API BatchNormGradients batch_norm_training_gradient(const Value& gradient, const Value& x, const Value& mean,
                                                            const Value& variance, const NormOptions& options = {});

}  // namespace ferrule
