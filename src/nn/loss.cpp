#include "ferrule/nn/loss.hpp"

#include <algorithm>
#include <cmath>

#include "ferrule/ops.hpp"
#include "graph/infer.hpp"
#include "ops/lowering.hpp"

namespace ferrule::nn {
namespace {

/// The targets in `shape`. They never broadcast: [batch] against [batch, 1] would silently compare all pairs.
Value fitted(const Value& target, const Extents& shape) {
    const auto essence = [](Extents extents) {
        std::erase(extents, Extent(1));
        return extents;
    };
    if (!ir::may_equal(essence(target.shape()), essence(shape))) {
        fail("the targets have the shape {}, but the loss needs {}", to_string(target.shape()), to_string(shape));
    }
    return reshape(target, shape);
}

/// The mean of `formula(prediction, target)`, both in the predictions' wide type.
template <class Formula>
Loss::Measure mean_of(std::string_view name, Formula formula) {
    return [=](const Value& prediction, const Value& target) {
        return ops::named(name, prediction, [&] {
            ops::require_float(prediction);
            const Value wide = ops::widen(prediction);
            return mean(cast(formula(wide, cast(fitted(target, wide.shape()), wide.dtype())), wide.dtype()));
        });
    };
}

std::string unless_finite(double number, DType /*dtype*/, const Extents& /*prediction*/) {
    return std::isfinite(number) ? "" : "is not finite";
}

std::string unless_probability(double number, DType /*dtype*/, const Extents& /*prediction*/) {
    return number >= 0 && number <= 1 ? "" : "is not in [0, 1]";
}

std::string unless_class(double number, DType dtype, const Extents& prediction) {
    if (is_float(dtype)) return unless_probability(number, dtype, prediction);
    const std::optional<std::int64_t> classes = prediction.at(1).number();
    if (number >= 0 && (!classes || number < static_cast<double>(*classes))) return "";
    return fmt::format("is not among the model's classes, 0 to {}", to_string(prediction[1] - 1));
}

Value classes_of(const Value& logits, const Value& target) {
    if (is_float(target.dtype())) return argmax(fitted(target, logits.shape()), 1);
    Extents shape = logits.shape();
    shape.erase(shape.begin() + 1);
    return cast(fitted(target, shape), i64);
}

}  // namespace

Loss cross_entropy_loss(const CrossEntropyOptions& options) {
    const double smoothing = options.label_smoothing;
    require(smoothing >= 0 && smoothing <= 1, "the label smoothing {} is not in [0, 1]", smoothing);
    const auto value = [=](const Value& logits, const Value& target) {
        return ops::named("cross_entropy", logits, [&] {
            ops::require_rank(logits, 2);
            const Value logs = log_softmax(ops::widen(logits), 1);
            const Value weights = cast(is_float(target.dtype()) ? fitted(target, logs.shape())
                                                                : one_hot(classes_of(logs, target), logs.extent(1), 1),
                                       logs.dtype());
            // A class that is ruled out has the logarithm -inf.
            const Value loss = -mean(sum(where(weights == 0, 0, logs * weights), 1));
            return smoothing == 0 ? loss : (loss * (1 - smoothing)) - (mean(logs) * smoothing);
        });
    };
    const auto accuracy = [](const Value& logits, const Value& target) {
        return mean(cast(argmax(logits, 1) == classes_of(logits, target), f32));
    };
    return {value, accuracy, unless_class};
}

Loss binary_cross_entropy_loss() {
    return {mean_of("binary_cross_entropy", [](const Value& x, const Value& t) { return softplus(x) - (x * t); }),
            mean_of("accuracy", [](const Value& x, const Value& t) { return (x > 0) == (t > 0.5); }),
            unless_probability};
}

Loss l1_loss() {
    return {mean_of("l1_loss", [](const Value& x, const Value& t) { return abs(x - t); }), {}, unless_finite};
}

Loss l2_loss() {
    return {mean_of("l2_loss", [](const Value& x, const Value& t) { return square(x - t); }), {}, unless_finite};
}

Loss huber_loss(double delta) {
    require(delta > 0, "the delta of a Huber loss is {}, but must be positive", delta);
    const auto formula = [=](const Value& x, const Value& t) {
        const Value distance = abs(x - t);
        return where(distance < delta, square(distance) / 2, (distance - (delta / 2)) * delta);
    };
    return {mean_of("huber_loss", formula), {}, unless_finite};
}

}  // namespace ferrule::nn
