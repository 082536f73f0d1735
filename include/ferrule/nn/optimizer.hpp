#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ferrule/graph.hpp"

namespace ferrule::nn {

/// What an optimiser knows of one parameter in one step. All have the parameter's type.
struct Update {
    Value parameter;
    Value gradient;
    /// What the optimiser keeps from step to step, each of the parameter's shape, and at first zeros.
    std::vector<Value> slots;
    /// Of rank 0: the learning rate, after the schedule.
    Value rate;
    /// Of rank 0: the number of this step, from 1.
    Value step;
};

/// A rule for changing parameters, in operators. Those below compute what PyTorch's of the same names do.
struct Optimizer {
    double learning_rate = 0;
    /// The names of the slots.
    std::vector<std::string> slots;
    /// Gives the next parameter, and then the next slots.
    std::function<std::vector<Value>(const Update&)> rule;
};

struct SgdOptions {
    double momentum = 0;
    bool nesterov = false;
    /// Adds this multiple of the parameter to the gradient.
    double weight_decay = 0;
};

FERRULE_API Optimizer sgd(double learning_rate, const SgdOptions& options = {});

struct AdamOptions {
    double beta1 = 0.9;
    double beta2 = 0.999;
    double epsilon = 1e-8;
    /// Adds this multiple of the parameter to the gradient.
    double weight_decay = 0;
};

FERRULE_API Optimizer adam(double learning_rate, const AdamOptions& options = {});

struct AdamWOptions {
    double beta1 = 0.9;
    double beta2 = 0.999;
    double epsilon = 1e-8;
    /// Shrinks the parameter by this multiple of the learning rate in each step.
    double weight_decay = 0.01;
};

FERRULE_API Optimizer adamw(double learning_rate, const AdamWOptions& options = {});

struct RmsPropOptions {
    /// The share of the mean square that stays in each step.
    double alpha = 0.99;
    double epsilon = 1e-8;
    double momentum = 0;
    double weight_decay = 0;
};

FERRULE_API Optimizer rms_prop(double learning_rate, const RmsPropOptions& options = {});

/// The factor of the learning rate, from the number of steps taken so far as a float of rank 0. It runs on the device.
using Schedule = std::function<Value(const Value& steps)>;

/// Multiplies by `factor` after every `period` steps.
FERRULE_API Schedule step_schedule(std::int64_t period, double factor);
/// Falls from 1 to `last` along half a cosine in `total` steps, and stays there.
FERRULE_API Schedule cosine_schedule(std::int64_t total, double last = 0);
/// The same along a straight line.
FERRULE_API Schedule linear_schedule(std::int64_t total, double last = 0);
/// Rises to 1 in `count` steps, and then follows `later`, if there is one, from its start.
FERRULE_API Schedule warm_up(std::int64_t count, Schedule later = {});

}  // namespace ferrule::nn
