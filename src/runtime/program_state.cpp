#include "runtime/program_state.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ops/graph_access.hpp"

namespace ferrule::runtime {
namespace {

constexpr std::size_t max_cached_plans = 32;

bool has_contractions(const ir::Graph& graph) {
    return std::ranges::any_of(graph.nodes(), [](const ir::Node& node) {
        return node.is<ir::Conv, ir::Matmul>() ||
               std::ranges::any_of(node.regions, [](const ir::Region& region) { return has_contractions(*region); });
    });
}

}  // namespace

ProgramState::ProgramState(const Graph& graph, std::shared_ptr<DeviceState> device, CompileOptions options)
    : device_(std::move(device)),
      graph_(detail::GraphAccess::state(graph)->graph),
      options_(std::move(options)),
      inputs_(detail::ports(graph_, graph_.inputs())),
      outputs_(detail::ports(graph_, graph_.outputs())),
      launcher_(device_, inputs_, outputs_) {
    require(!outputs_.empty(), "the graph has no output");
    device_->check_providers(options_);
}

std::shared_ptr<LoadedPlan> ProgramState::find_plan(const std::vector<compiler::InputLayout>& layouts) {
    const std::scoped_lock lock(listing_);
    const auto found = std::ranges::find(plans_, layouts, &LoadedPlan::inputs);
    if (found == plans_.end()) return nullptr;
    plans_.splice(plans_.begin(), plans_, found);
    return *found;
}

std::shared_ptr<LoadedPlan> ProgramState::plan_for(const std::vector<compiler::InputLayout>& layouts) {
    if (auto plan = find_plan(layouts)) return plan;
    const std::scoped_lock compiling(compiling_);
    if (auto plan = find_plan(layouts)) return plan;

    const compiler::Target target = device_->target(options_, has_contractions(graph_));
    auto plan = std::make_shared<LoadedPlan>(layouts, compile_plan(graph_, layouts, target, weights_), device_);
    ++device_->counters().plans_compiled;
    const std::scoped_lock listing(listing_);
    plans_.push_front(plan);
    if (plans_.size() > max_cached_plans) plans_.pop_back();
    return plan;
}

Event ProgramState::call(std::span<const Tensor> inputs, std::span<Output> outputs) {
    const auto layouts = layouts_.take();
    describe_inputs(*device_, inputs, *layouts);
    const std::shared_ptr<LoadedPlan> plan = plan_for(*layouts);
    return launcher_.launch(plan->data(), inputs, outputs, [&](std::span<const device::Binding> bindings) {
        device_->launch(plan->replay(), bindings);
    });
}

void ProgramState::run_with(const LoadedPlan& plan, std::span<const Tensor> inputs, const Submit& submit) {
    std::vector<Output> outputs(outputs_.size());
    launcher_.launch(plan.data(), inputs, outputs, submit);
}

}  // namespace ferrule::runtime
