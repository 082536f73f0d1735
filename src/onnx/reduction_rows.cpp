#include "base/shape.hpp"
#include "ferrule/ops.hpp"
#include "onnx/table.hpp"
#include "ops/keep.hpp"
#include "ops/lowering.hpp"

namespace ferrule::onnx {
namespace {

using Reducer = Value (*)(const Value&, const AxisSet&, const ReduceOptions&);

/// `Version` is the opset in which the axes became an input.
template <Reducer Reduce, int Version = 18>
void reduction(Call& c) {
    const Axes axes = c.axes("axes", 1, Version).value_or(Axes());
    const bool over_all = !c.flag("noop_with_empty_axes") && axes.empty();
    const Value result = Reduce(c[0], over_all ? AxisSet() : AxisSet(axes), {.keep_dims = c.flag("keepdims", true)});
    c.give(cast(result, c[0].dtype()));
}

/// ONNX allows integers in reductions that are only meaningful for floats.
Value real(const Value& x) {
    return is_float(x.dtype()) ? ops::widen(x) : cast(x, f64);
}

template <Reducer Reduce>
Value on_reals(const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return Reduce(real(x), axes, options);
}

template <Reducer OfNumbers, Reducer OfBooleans>
Value by_type(const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return (x.dtype() == boolean ? OfBooleans : OfNumbers)(x, axes, options);
}

Value sum_of_magnitudes(const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return sum(abs(x), axes, options);
}

Value sum_of_squares(const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return sum(square(ops::widen(x)), axes, options);
}

Value log_of_sum(const Value& x, const AxisSet& axes, const ReduceOptions& options) {
    return log(sum(real(x), axes, options));
}

template <Value (*Find)(const Value&, int, const ArgOptions&)>
void arg_reduction(Call& c) {
    c.give(Find(c[0], c.axis("axis", 0), {.keep_dims = c.flag("keepdims", true), .last = c.flag("select_last_index")}));
}

template <Value (*Scan)(const Value&, int, const ScanOptions&)>
void scan(Call& c) {
    const ScanOptions options{.exclusive = c.flag("exclusive"), .reverse = c.flag("reverse")};
    if (c.known(1)) return c.give(Scan(c[0], to_axis(c.scalar(1).to(i64).integer()), options));
    // The shape is the same for every axis, so one that is known only in the run chooses among all results.
    const Value chosen = reshape(c[1], {});
    Value result = Scan(c[0], 0, options);
    for (int axis = 1; axis < c[0].rank(); ++axis) {
        result = where((chosen == axis) | (chosen == axis - c[0].rank()), Scan(c[0], axis, options), result);
    }
    c.give(result);
}

template <Value (*Function)(const Value&, const AxisSet&)>
void along_rows(Call& c) {
    if (c.opset() >= 13) return c.give(Function(c[0], c.axis("axis", -1)));
    // A row used to be all axes from the given one on.
    c.give(reshape(Function(flatten(c[0], c.axis("axis", 1)), -1), c[0].shape()));
}

void import_lp_normalization(Call& c) {
    const std::int64_t p = c.integer("p", 2);
    require(p == 1 || p == 2, "p is {}, but must be 1 or 2", p);
    c.give(lp_normalize(c[0], c.axis("axis", -1), static_cast<double>(p)));
}

void import_mean_variance_normalization(Call& c) {
    const Value x = ops::widen(c[0]);
    // The experimental operator before opset 9 had two flags instead of the axes.
    const bool is_legacy = c.opset() < 9;
    Axes axes = is_legacy ? Axes{0, 2, 3} : to_axes(c.integers("axes", Shape{0, 2, 3}));
    if (axes.empty()) axes = all_axes(x.rank());
    if (is_legacy && c.flag("across_channels")) axes.push_back(1);
    const Value centred = x - mean(x, axes, ops::keep);
    const bool divides = !is_legacy || c.flag("normalize_variance", true);
    const double epsilon = c.real("epsilon", 1e-9);
    c.give(cast(divides ? centred / (sqrt(variance(x, axes, ops::keep)) + epsilon) : centred, c[0].dtype()));
}

LossOptions read_loss_options(Call& c) {
    return {
        .weights = c.optional(2),
        .ignored_target = c.has("ignore_index") ? std::optional(c.integer("ignore_index")) : std::nullopt,
        .reduction = c.choice<LossReduction>(
            "reduction", {{"mean", LossReduction::mean}, {"sum", LossReduction::sum}, {"none", LossReduction::none}})};
}

void import_cross_entropy(Call& c) {
    c.give(cross_entropy(c[0], c[1], read_loss_options(c)));
    c.give(log_softmax(c[0], 1));
}

}  // namespace

Rows reduction_rows() {
    return {
        {"ArgMax", arg_reduction<argmax>},
        {"ArgMin", arg_reduction<argmin>},
        {"CumProd", scan<cumprod>},
        {"CumSum", scan<cumsum>},
        {"Hardmax", along_rows<hardmax>},
        {"LogSoftmax", along_rows<log_softmax>},
        {"LpNormalization", import_lp_normalization},
        {"MeanVarianceNormalization", import_mean_variance_normalization},
        {"NegativeLogLikelihoodLoss", [](Call& c) { c.give(nll_loss(c[0], c[1], read_loss_options(c))); }},
        {"ReduceL1", reduction<sum_of_magnitudes>},
        {"ReduceL2", reduction<on_reals<norm>>},
        {"ReduceLogSum", reduction<log_of_sum>},
        {"ReduceLogSumExp", reduction<on_reals<logsumexp>>},
        {"ReduceMax", reduction<by_type<max, any>>},
        {"ReduceMean", reduction<on_reals<mean>>},
        {"ReduceMin", reduction<by_type<min, all>>},
        {"ReduceProd", reduction<prod>},
        {"ReduceSum", reduction<sum, 13>},
        {"ReduceSumSquare", reduction<sum_of_squares>},
        {"Softmax", along_rows<softmax>},
        {"SoftmaxCrossEntropyLoss", import_cross_entropy},
    };
}

}  // namespace ferrule::onnx
