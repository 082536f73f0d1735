#pragma once

#include <functional>
#include <string>

#include "ferrule/graph.hpp"

namespace ferrule::nn {

/// What training minimises.
struct Loss {
    using Measure = std::function<Value(const Value& prediction, const Value& target)>;

    /// The mean over a batch.
    Measure value;
    /// The share of a batch that is predicted rightly. Empty if that has no meaning.
    Measure accuracy{};
    /// Says what is wrong with one number of the targets, for predictions of a shape, or gives "". It may be empty.
    std::function<std::string(double number, DType dtype, const Extents& prediction)> complaint{};

    Value operator()(const Value& prediction, const Value& target) const { return value(prediction, target); }
};

struct CrossEntropyOptions {
    /// Moves this share of each target's weight to all classes alike.
    double label_smoothing = 0;
};

/// Of [batch, classes, ...] logits. Targets are integer classes, [batch, ...], or probabilities of the logits' shape.
FERRULE_API Loss cross_entropy_loss(const CrossEntropyOptions& options = {});

// The targets of the following have any type, and the predictions' shape but for axes of extent 1.

/// Of logits, with targets in [0, 1].
FERRULE_API Loss binary_cross_entropy_loss();
/// The mean absolute difference.
FERRULE_API Loss l1_loss();
/// The mean squared difference.
FERRULE_API Loss l2_loss();
/// Half the squared difference up to `delta`, and growing linearly from there.
FERRULE_API Loss huber_loss(double delta = 1);

}  // namespace ferrule::nn
