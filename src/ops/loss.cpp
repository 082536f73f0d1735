#include "ferrule/ops/loss.hpp"

#include "ferrule/ops/activation.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/indexing.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/lowering.hpp"

namespace ferrule {

using namespace ops;

Value nll_loss(const Value& log_probabilities, const Value& targets, const LossOptions& options) {
    return float_formula("nll_loss", log_probabilities, [&](const Value& v) {
        require_rank(v, 2);
        const Extents samples = joined({v.extent(0)}, part(v.shape(), 2, v.rank()));
        const Value classes = broadcast_to(targets, samples);
        // A sum shares the kernel of a softmax before it, and so does its gradient, where a gather's would scatter.
        const Value count = extent_value(v.graph(), v.extent(1));
        Value losses = -sum(where(one_hot(clip(cast(classes, i64), -count, count - 1), v.extent(1), 1), v, 0), 1);
        require(is_integer(targets.dtype()), "the targets are {}, not integers", to_string(targets.dtype()));
        Value weights = full_like(losses, 1);
        if (options.weights) {
            weights = take(broadcast_to(widen(*options.weights), {v.extent(1)}), classes);
            losses = losses * weights;
        }
        if (options.ignored_target) {
            const Value ignored = cast(classes, i64) == *options.ignored_target;
            losses = where(ignored, 0, losses);
            weights = where(ignored, 0, weights);
        }
        if (options.reduction == LossReduction::none) return losses;
        return options.reduction == LossReduction::sum ? sum(losses) : sum(losses) / sum(weights);
    });
}

Value cross_entropy(const Value& logits, const Value& targets, const LossOptions& options) {
    return float_formula("cross_entropy", logits,
                         [&](const Value& v) { return nll_loss(log_softmax(v, 1), targets, options); });
}

}  // namespace ferrule
