#pragma once

#include <optional>

#include "ferrule/graph.hpp"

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

struct LocalResponseOptions {
    double alpha = 1e-4;
    double beta = 0.75;
    double bias = 1;
};

/// Divides [batch, channels, ...] by `pow(bias + alpha * m, beta)`, where m is the mean square of `size` channels
/// around each one.
FERRULE_API Value local_response_norm(const Value& x, std::int64_t size, const LocalResponseOptions& options = {});

}  // namespace ferrule
