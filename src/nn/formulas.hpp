#pragma once

#include "ferrule/nn/layers.hpp"

// What the layers share with the nodes of imported models.

namespace ferrule::nn {

struct RunningStatistics {
    Parameter mean;
    Parameter variance;
};

/// Updates the statistics in training, unless they are frozen.
Value apply_batch_norm(Pass& pass, const Value& x, const Value& scale, const Value& bias,
                       const RunningStatistics& running, const BatchNormOptions& options);

Value apply_dropout(Pass& pass, const Value& x, const Value& probability);

}  // namespace ferrule::nn
