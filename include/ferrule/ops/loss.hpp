#pragma once

#include <optional>

#include "ferrule/graph.hpp"

namespace ferrule {

enum class LossReduction : std::uint8_t {
    mean,  ///< weighted by the targets' classes
    sum,
    none,  ///< a loss for each target
};

struct LossOptions {
    /// [classes]
    std::optional<Value> weights{};
    /// A target with this value counts for nothing.
    std::optional<std::int64_t> ignored_target{};
    LossReduction reduction = LossReduction::mean;
};

/// The negative log-likelihood of integer targets, [batch, ...], under [batch, classes, ...] log-probabilities.
FERRULE_API Value nll_loss(const Value& log_probabilities, const Value& targets, const LossOptions& options = {});
/// `nll_loss` of `log_softmax(logits, 1)`.
FERRULE_API Value cross_entropy(const Value& logits, const Value& targets, const LossOptions& options = {});

}  // namespace ferrule
