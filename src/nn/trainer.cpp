#include <algorithm>

#include "base/error.hpp"
#include "graph/graph.hpp"
#include "nn/training.hpp"

namespace ferrule::nn {
namespace {

bool is_empty(const std::vector<Tensor>& batch) {
    return !batch.empty() && batch.back().rank() > 0 && batch.back().shape()[0] == 0;
}

}  // namespace

Training::Programs Training::build(const Recipe& recipe, const Device& device) {
    const TrainOptions& options = recipe.options;
    require(recipe.loss.value && recipe.optimizer.rule, "the loss or the optimiser is empty");
    require(options.clip_norm >= 0 && options.clip_value >= 0, "a bound for clipping is negative");
    if (options.group.size == 1) {
        const StepGraph step = whole_step(recipe);
        return {compile(step.graph, device, options.compile), std::nullopt, step.prediction};
    }
    require(options.group.sum && options.group.rank >= 0 && options.group.rank < options.group.size,
            "the group needs a rank below its size, and a way to sum");
    const SplitStep step = split_step(recipe);
    return {compile(step.gradients.graph, device, options.compile), compile(step.update, device, options.compile),
            step.gradients.prediction};
}

Training::Training(Recipe recipe, const Device& device)
    : recipe_(std::move(recipe)),
      programs_(build(recipe_, device)),
      state_(programs_.update.value_or(programs_.step)) {}

Tensor Training::step(const std::vector<Tensor>& batch) const {
    if (!programs_.update) {
        require(!is_empty(batch), "the batch has no samples");
        return programs_.step(state_, batch)[0];
    }
    const Port& port = programs_.step.outputs()[0];
    const Tensor sums = is_empty(batch) ? Tensor::zeros(port.dtype, ir::fixed_shape(port.shape).value())
                                        : programs_.step(state_, batch)[0];
    recipe_.options.group.sum(sums, state_.device());
    return (*programs_.update)(state_, sums)[0];
}

Metrics Training::evaluate(const Dataset& data, std::int64_t batch_size) {
    if (!evaluation_) evaluation_ = compile(evaluation(recipe_), state_.device(), recipe_.options.compile);
    const Group& group = recipe_.options.group;
    std::vector<Tensor> results;
    Batches batches(data, batch_size, {.ranks = group.size, .rank = group.rank});
    while (const auto batch = batches.next()) {
        if (!is_empty(*batch)) results.push_back((*evaluation_)(state_, *batch)[0]);
    }
    std::vector<double> sums(3);
    for (const Tensor& result : results) std::ranges::transform(sums, result.to_doubles(), sums.begin(), std::plus());
    const Tensor totals = Tensor::from(std::move(sums));
    if (group.size > 1) group.sum(totals, state_.device());
    return to_metrics(totals.to_doubles());
}

void Training::store() const {
    for (const auto& [name, parameter] : recipe_.model.parameters()) parameter.values().copy_from(state_.get(name));
}

Metrics Training::to_metrics(const std::vector<double>& totals) const {
    return {totals[0] / totals[2], recipe_.loss.accuracy ? std::optional(totals[1] / totals[2]) : std::nullopt};
}

void Training::check_targets(const Dataset& data, std::string_view role) const {
    if (!recipe_.loss.complaint) return;
    const Column& targets = data.columns().back();
    const std::int64_t length = std::max<std::int64_t>(element_count(targets.shape()), 1);
    const auto chunk = static_cast<std::size_t>(std::max<std::int64_t>((1 << 20) / length, 1));
    std::vector<std::int64_t> samples = data.samples();
    std::ranges::sort(samples);
    for (std::size_t first = 0; first < samples.size(); first += chunk) {
        const auto indices = std::span(samples).subspan(first, std::min(chunk, samples.size() - first));
        std::int64_t position = 0;
        for (const double number : targets.gather(indices).to_doubles()) {
            const std::string complaint = recipe_.loss.complaint(number, targets.dtype(), programs_.prediction);
            if (!complaint.empty())
                fail("the target {} of {} {} {}", number, role, indices[position / length], complaint);
            ++position;
        }
    }
}

Trainer::Trainer(Module model, Loss loss, const Optimizer& optimizer, std::vector<Port> batch, const Device& device,
                 TrainOptions options)
    : training_(std::make_shared<Training>(
          Recipe{std::move(model), std::move(loss), optimizer, std::move(batch), std::move(options)}, device)) {}

Tensor Trainer::step(const std::vector<Tensor>& batch) const {
    return training_->step(batch);
}

const Program& Trainer::program() const {
    return training_->program();
}

const State& Trainer::state() const {
    return training_->state();
}

void Trainer::store() const {
    training_->store();
}

Metrics Trainer::evaluate(const Dataset& data, std::int64_t batch_size) const {
    training_->check_targets(data, "sample");
    return training_->evaluate(data, batch_size);
}

std::vector<Epoch> Trainer::fit(const Dataset& data, const FitOptions& options) const {
    return run_epochs(*training_, data, options);
}

}  // namespace ferrule::nn
