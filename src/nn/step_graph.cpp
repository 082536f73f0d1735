#include "nn/step_graph.hpp"

#include <cmath>
#include <limits>

#include "ferrule/autodiff.hpp"
#include "ferrule/ops.hpp"
#include "nn/state_names.hpp"
#include "ops/lowering.hpp"

namespace ferrule::nn {
namespace {

using ops::Values;

constexpr float first_loss_scale = 65536;
/// The scale doubles in this many steps without an overflow.
constexpr double loss_scale_period = 2000;
constexpr double max_loss_scale = 0x1p24;

/// A model and its loss on one batch.
struct Assessment {
    Value prediction;
    Value loss;
    /// [3] of f32: the sums of loss and accuracy over the samples, and their number.
    Value totals;
};

Values add_inputs(Graph& graph, const std::vector<Port>& ports) {
    require(ports.size() >= 2, "a batch needs inputs and targets");
    Values values;
    for (const Port& port : ports) {
        require(!port.shape.empty(), "'{}' needs an axis that counts the samples", port.name);
        values.push_back(graph.input(port.name, port.dtype, port.shape));
    }
    return values;
}

Assessment assess(const Recipe& recipe, Pass& pass, const Values& batch) {
    const Value& target = batch.back();
    const Value prediction = recipe.model(pass, Values(batch.begin(), batch.end() - 1))[0];
    const Value loss = recipe.loss.value(prediction, target);
    require(is_float(loss.dtype()) && ir::product(loss.shape()) == 1, "the loss is {} {}, but must be one float",
            to_string(loss.dtype()), to_string(loss.shape()));
    const Value accuracy = recipe.loss.accuracy ? recipe.loss.accuracy(prediction, target) : full_like(loss, 0);
    const auto single = [](const Value& x) { return reshape(cast(x, f32), {1}); };
    const Value means = concat({single(loss), single(accuracy), single(full_like(loss, 1))}, 0);
    return {prediction, reshape(loss, {}), means * extent_value(loss.graph(), target.extent(0), f32)};
}

std::vector<NamedParameter> trained_parameters(const Module& model) {
    std::vector<NamedParameter> trained = model.parameters();
    std::erase_if(trained, [](const NamedParameter& entry) { return !entry.parameter.is_trained(); });
    require(!trained.empty(), "the model has no parameter to train{}",
            model.parameters().empty() ? "" : ": all are frozen");
    return trained;
}

/// What the loss is multiplied by, so that small gradients do not vanish in f16.
std::optional<Value> add_loss_scale(Graph& graph, const Recipe& recipe) {
    if (recipe.options.compile.precision != Precision::f16) return std::nullopt;
    return graph.state(state_names::loss_scale, Tensor::from(std::vector{first_loss_scale}, {}));
}

Values gradients_of(const Value& loss, const Recipe& recipe, const Pass& pass, const std::optional<Value>& scale) {
    Values parameters;
    for (const NamedParameter& entry : trained_parameters(recipe.model)) parameters.push_back(pass[entry.parameter]);
    Values found = gradients({loss}, {scale ? cast(*scale, loss.dtype()) : full_like(loss, 1)}, parameters);
    for (Value& gradient : found) gradient = scale ? gradient / cast(*scale, gradient.dtype()) : gradient;
    return found;
}

Value length_of(const Values& gradients) {
    return ops::named("gradient norm", gradients[0], [&] {
        Values squares;
        for (const Value& gradient : gradients) squares.push_back(cast(sum(square(gradient)), gradients[0].dtype()));
        return sqrt(sum(stack(squares, 0)));
    });
}

Value clipped(Value gradient, const Value& length, const TrainOptions& options) {
    if (options.clip_norm > 0)
        gradient = gradient * cast(minimum(options.clip_norm / (length + 1e-6), 1), gradient.dtype());
    return options.clip_value > 0 ? clip(gradient, -options.clip_value, options.clip_value) : gradient;
}

/// Updates the parameters, the optimiser's slots, the counters and the loss scale.
void apply(Graph& graph, Pass& pass, const Recipe& recipe, const Values& gradients, const Value& totals,
           const std::optional<Value>& scale) {
    const Value length = length_of(gradients);
    const Value is_finite = length < std::numeric_limits<double>::infinity();
    const auto guarded = [&](const Value& old, const Value& next) {
        return scale ? where(is_finite, next, old) : next;
    };
    if (scale) {
        const Value grown = minimum(*scale * std::exp2(1 / loss_scale_period), max_loss_scale);
        graph.update(*scale, where(is_finite, grown, *scale / 2));
    }
    const Value sums = graph.state(state_names::totals, Tensor::zeros(f32, {3}));
    graph.update(sums, sums + totals);
    const Value steps = graph.state(state_names::steps, Tensor::zeros(i64, {}));
    graph.update(steps, guarded(steps, steps + 1));

    const Optimizer& optimizer = recipe.optimizer;
    std::size_t index = 0;
    for (const auto& [name, parameter] : trained_parameters(recipe.model)) {
        const ops::SourceScope source(graph, "update of " + name);
        const Value taken = cast(steps, parameter.dtype());
        const Value factor = recipe.options.schedule ? recipe.options.schedule(taken) : full_like(taken, 1);
        Update update{pass[parameter],
                      clipped(gradients[index++], length, recipe.options),
                      {},
                      factor * optimizer.learning_rate,
                      taken + 1};
        for (const std::string& slot : optimizer.slots) {
            const Tensor zeros = Tensor::zeros(parameter.dtype(), parameter.shape());
            update.slots.push_back(graph.state(fmt::format("optimizer/{}/{}", slot, name), zeros));
        }
        const Values next = optimizer.rule(update);
        require(next.size() == update.slots.size() + 1, "the optimiser gives {} values for a parameter with {} slots",
                next.size(), update.slots.size());
        pass.update(parameter, guarded(update.parameter, next[0]));
        for (std::size_t i = 0; i < update.slots.size(); ++i)
            graph.update(update.slots[i], guarded(update.slots[i], next[i + 1]));
    }
}

std::vector<Parameter> changing_statistics(const Module& model) {
    std::vector<Parameter> statistics;
    for (const auto& [name, parameter] : model.parameters()) {
        if (parameter.is_statistic() && !parameter.is_frozen()) statistics.push_back(parameter);
    }
    return statistics;
}

}  // namespace

StepGraph whole_step(const Recipe& recipe) {
    Graph graph;
    const Values batch = add_inputs(graph, recipe.batch);
    Pass pass(recipe.model, graph, Mode::training, recipe.options.seed);
    const std::optional<Value> scale = add_loss_scale(graph, recipe);
    const Assessment result = assess(recipe, pass, batch);
    graph.output("loss", result.loss);
    apply(graph, pass, recipe, gradients_of(result.loss, recipe, pass, scale), result.totals, scale);
    pass.finish();
    return {graph, result.prediction.shape()};
}

SplitStep split_step(const Recipe& recipe) {
    // Each rank sends its means times its number of samples: the gradients, the next statistics, the loss, the totals.
    Graph first;
    const Values batch = add_inputs(first, recipe.batch);
    Pass forward(recipe.model, first, Mode::training, recipe.options.seed, recipe.options.group.rank);
    const std::optional<Value> scale = add_loss_scale(first, recipe);
    const Assessment result = assess(recipe, forward, batch);
    Values means = gradients_of(result.loss, recipe, forward, scale);
    const std::size_t gradient_count = means.size();
    const std::vector<Parameter> statistics = changing_statistics(recipe.model);
    for (const Parameter& statistic : statistics) means.push_back(forward[statistic]);
    means.push_back(result.loss);

    const DType dtype = means[0].dtype();
    const Value samples = extent_value(first, batch.back().extent(0), dtype);
    Values parts;
    Extents lengths;
    for (const Value& mean : means) parts.push_back(flatten(cast(mean, dtype)) * samples);
    parts.push_back(cast(result.totals, dtype));
    for (const Value& part : parts) lengths.push_back(part.extent(0));
    const Value message = concat(parts, 0);
    first.output("sums", message);

    Graph second;
    parts = split(second.input("sums", dtype, message.shape()), 0, lengths);
    const Value all_samples = slice(parts.back(), 0, {.start = -1});
    for (std::size_t i = 0; i < means.size(); ++i)
        means[i] = cast(reshape(parts[i] / all_samples, means[i].shape()), means[i].dtype());
    Pass update(recipe.model, second, Mode::training, recipe.options.seed);
    second.output("loss", means.back());
    for (std::size_t i = 0; i < statistics.size(); ++i) update.update(statistics[i], means[gradient_count + i]);
    for (std::int64_t i = 0; i < forward.draws(); ++i) update.draw();
    means.erase(means.begin() + static_cast<std::ptrdiff_t>(gradient_count), means.end());
    apply(second, update, recipe, means, cast(parts.back(), f32), add_loss_scale(second, recipe));
    update.finish();
    return {{first, result.prediction.shape()}, second};
}

Graph evaluation(const Recipe& recipe) {
    Graph graph;
    const Values batch = add_inputs(graph, recipe.batch);
    Pass pass(recipe.model, graph, Mode::inference);
    graph.output("totals", assess(recipe, pass, batch).totals);
    return graph;
}

}  // namespace ferrule::nn
