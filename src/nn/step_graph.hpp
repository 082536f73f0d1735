#pragma once

#include "ferrule/nn/trainer.hpp"

namespace ferrule::nn {

/// Everything that the graphs of training depend on.
struct Recipe {
    Module model;
    Loss loss;
    Optimizer optimizer;
    std::vector<Port> batch;
    TrainOptions options;
};

struct StepGraph {
    Graph graph;
    /// The shape of the model's first output.
    Extents prediction;
};

/// From a batch to the loss, with all updates.
StepGraph whole_step(const Recipe& recipe);

/// A step in two halves, between which the ranks of a group add up their one output. The second gives the loss.
/// Only the second changes the state, so a rank without samples can leave out the first, and offer zeros.
struct SplitStep {
    StepGraph gradients;
    Graph update;
};

SplitStep split_step(const Recipe& recipe);

/// From a batch to its sums of loss and accuracy, and its number of samples, in inference mode.
Graph evaluation(const Recipe& recipe);

}  // namespace ferrule::nn
