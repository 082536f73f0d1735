#include "runtime/program_state.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "base/text.hpp"
#include "ops/graph_access.hpp"
#include "runtime/storage.hpp"

namespace ferrule::runtime {
namespace {

constexpr std::size_t max_cached_plans = 32;

/// A binding must be aligned, so it takes most of a view's offset and the plan's own index arithmetic takes the rest.
std::int64_t offset_within_binding(const Tensor& tensor) {
    return TensorAccess::offset(tensor) % static_cast<std::int64_t>(device::alignment / size_of(tensor.dtype()));
}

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
      inputs_(graph.inputs()),
      outputs_(graph.outputs()) {
    require(!outputs_.empty(), "the graph has no output");
    device_->check_providers(options_);
}

std::vector<compiler::InputLayout> ProgramState::layouts_of(const std::vector<Tensor>& inputs) const {
    if (inputs.size() != inputs_.size()) {
        fail("the program takes {} inputs ({}), but {} were given", inputs_.size(),
             join(inputs_, ", ", [](const Port& port) { return "'" + port.name + "'"; }), inputs.size());
    }
    std::vector<compiler::InputLayout> layouts;
    for (const Tensor& tensor : inputs) {
        const Port& port = inputs_[layouts.size()];
        require(tensor.dtype() == port.dtype, "input '{}' holds {}, but the graph needs {}", port.name,
                to_string(tensor.dtype()), to_string(port.dtype));
        layouts.push_back({tensor.shape(), tensor.is_contiguous() ? dense_strides(tensor.shape()) : tensor.strides(),
                           offset_within_binding(tensor)});
    }
    return layouts;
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

device::Binding ProgramState::bind_input(const Tensor& tensor, const Port& port) const {
    try {
        const std::size_t offset = TensorAccess::offset(tensor) - offset_within_binding(tensor);
        return {TensorAccess::storage(tensor).on(device_), offset * size_of(port.dtype)};
    } catch (const Error&) {
        rethrow_with_context(fmt::format("input '{}'", port.name));
    }
}

std::vector<Tensor> ProgramState::run(const LoadedPlan& plan, const std::vector<Tensor>& inputs,
                                      const std::function<void(std::span<const device::Binding>)>& submit) {
    const device::Plan& data = plan.data();
    std::vector<device::Binding> bindings;
    bindings.reserve(inputs.size() + outputs_.size() + 1 + data.weights.size());
    for (const Tensor& input : inputs) bindings.push_back(bind_input(input, inputs_[bindings.size()]));

    std::vector<Tensor> results;
    for (const Shape& shape : data.output_shapes) {
        const DType dtype = outputs_[results.size()].dtype;
        const std::size_t bytes = element_count(shape) * size_of(dtype);
        bindings.push_back({device_->backend().allocate(bytes), 0});
        results.push_back(
            TensorAccess::make(std::make_shared<Storage>(bytes, device_, bindings.back().buffer), dtype, shape));
    }

    const std::scoped_lock lock(submitting_);
    if (!arena_ || arena_bytes_ < data.temporary_bytes) {
        arena_.reset();
        arena_ = device_->backend().allocate(data.temporary_bytes);
        arena_bytes_ = data.temporary_bytes;
    }
    bindings.push_back({arena_, 0});
    bindings.insert(bindings.end(), data.weights.begin(), data.weights.end());
    submit(bindings);
    return results;
}

}  // namespace ferrule::runtime
