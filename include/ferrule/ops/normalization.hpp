#pragma once

#include <optional>

#include "ferrule/ops/reduction.hpp"

namespace ferrule {

struct NormOptions {
    /// Multiplies the normalised tensor. It may be of any float type, as may the bias.
    std::optional<Value> scale{};
    /// Is added last.
    std::optional<Value> bias{};
    /// Is added to the variance.
    double epsilon = 1e-5;
};

/// Normalises [batch, channels, ...] by given statistics. Those, the scale and the bias are [channels].
FERRULE_API Value batch_norm(const Value& x, const Value& mean, const Value& variance, const NormOptions& options = {});
/// Gives each channel of each sample of [batch, channels, ...] mean 0 and variance 1. Scale and bias are [channels].
FERRULE_API Value instance_norm(const Value& x, const NormOptions& options = {});
/// The same for each of `groups` runs of neighbouring channels. Scale and bias are [channels].
FERRULE_API Value group_norm(const Value& x, std::int64_t groups, const NormOptions& options = {});
/// Gives mean 0 and variance 1 over the axes from `first_axis` on. Scale and bias broadcast to `x`.
FERRULE_API Value layer_norm(const Value& x, int first_axis = -1, const NormOptions& options = {});
/// Divides by the root mean square over the axes from `first_axis` on. Scale and bias broadcast to `x`.
FERRULE_API Value rms_norm(const Value& x, int first_axis = -1, const NormOptions& options = {});

/// Gives mean 0 and variance 1 over any axes. Scale and bias broadcast to `x`.
FERRULE_API Value mean_variance_norm(const Value& x, const AxisSet& axes, const NormOptions& options = {});

/// Divides by the p-norm over some axes, or by `least` if that is more. Where both are 0 the result is 0.
FERRULE_API Value lp_normalize(const Value& x, const AxisSet& axes = -1, double p = 2, double least = 0);

struct LocalResponseOptions {
    double alpha = 1e-4;
    double beta = 0.75;
    double bias = 1;
    /// Takes the mean over `size` pixels along each spatial axis of one channel instead.
    bool within_channel = false;
};

/// Divides [batch, channels, ...] by `pow(bias + alpha * m, beta)`, where m is the mean square of `size` channels
/// around each one.
FERRULE_API Value local_response_norm(const Value& x, std::int64_t size, const LocalResponseOptions& options = {});

}  // namespace ferrule
