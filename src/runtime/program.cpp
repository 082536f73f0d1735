#include "ferrule/program.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "ops/graph_access.hpp"
#include "ops/random_state.hpp"
#include "runtime/dispatcher.hpp"
#include "runtime/invocation.hpp"
#include "runtime/program_state.hpp"

namespace ferrule {
namespace {

using runtime::Invocation;
using runtime::LoadedPlan;
using runtime::ProgramState;

std::vector<double> milliseconds(std::vector<double> seconds) {
    for (double& time : seconds) time *= 1e3;
    return seconds;
}

double median(std::vector<double> values) {
    std::ranges::sort(values);
    return values[values.size() / 2];
}

void check_timing(const ProgramState& program, const LoadedPlan& plan, TensorList inputs, int runs) {
    require(runs > 0, "timing needs at least one run");
    require(plan.strides().empty(), "a plan with strides of its own runs only on bound memory");
    runtime::check_inputs(program.inputs(), inputs);
    std::vector<compiler::InputLayout> layouts;
    runtime::describe_inputs(*program.device(), inputs, layouts);
    require(plan.extents() != nullptr || layouts == plan.inputs(),
            "the inputs must be contiguous and have the plan's shapes");
}

void check_strides(const runtime::Signature& signature, const std::map<std::string, Shape>& strides) {
    for (const auto& entry : strides) {
        const auto has = [&](const std::vector<Port>& ports) {
            return std::ranges::count(ports, entry.first, &Port::name) > 0;
        };
        require(has(signature.inputs()) || has(signature.outputs()), "the graph has no input or output '{}'",
                entry.first);
    }
}

runtime::Layouts dense_layouts(const ProgramState& program, const runtime::Signature& signature,
                               const std::map<std::string, Shape>& shapes) {
    for (const auto& entry : shapes) {
        require(std::ranges::count(program.inputs(), entry.first, &Port::name) > 0, "the graph has no input '{}'",
                entry.first);
    }
    runtime::Layouts layouts;
    for (const Port& port : program.inputs()) {
        const std::optional<Shape> shape =
            shapes.contains(port.name) ? shapes.at(port.name) : signature.default_shape(layouts.size());
        if (!shape)
            fail("input '{}' has the open shape {}, so a plan needs its extents", port.name, to_string(port.shape));
        element_count(*shape);
        layouts.push_back({*shape, dense_strides(*shape), 0});
    }
    return layouts;
}

/// A call's inputs and the initial contents of its state, in the graph's order.
std::vector<Tensor> with_initial_state(const runtime::Signature& signature, TensorList inputs) {
    runtime::check_inputs(signature.inputs(), inputs);
    std::vector<Tensor> all;
    for (const auto [is_state, index] : signature.input_roles()) {
        if (is_state) {
            const HostArray& initial = signature.declarations()[index].initial;
            all.push_back(Tensor::from_bytes(initial.dtype(), initial.shape(), initial.bytes()));
        } else {
            all.push_back(inputs[index]);
        }
    }
    return all;
}

}  // namespace

std::vector<Shape> Plan::output_shapes() const {
    return plan_->data().output_shapes;
}

std::vector<StepInfo> Plan::steps() const {
    return plan_->data().descriptions;
}

std::size_t Plan::kernel_count() const {
    std::size_t count = 0;
    for (const device::Step& step : plan_->data().steps) count += step.executable->kernel_count();
    return count;
}

std::size_t Plan::temporary_bytes() const {
    return plan_->data().temporary_bytes;
}

std::size_t Plan::persistent_bytes() const {
    return plan_->data().weight_bytes;
}

std::vector<double> Plan::time(TensorList inputs, int runs) const {
    check_timing(*program_, *plan_, inputs, runs);
    std::vector<double> times;
    program_->run_with(*plan_, inputs, [&](std::span<const device::Binding> bindings) {
        times = milliseconds(plan_->replay().time(bindings, runs));
    });
    return times;
}

std::vector<double> Plan::time_steps(TensorList inputs, int runs) const {
    check_timing(*program_, *plan_, inputs, runs);
    std::vector<double> times;
    // No step writes what it reads, so each can be repeated, and in this order each finds its real operands.
    program_->run_with(*plan_, inputs, [&](std::span<const device::Binding> bindings) {
        for (const device::Step& step : plan_->data().steps) {
            times.push_back(median(milliseconds(program_->device()->backend().record({step})->time(bindings, runs))));
        }
    });
    return times;
}

Program::Program(const Graph& graph, const Device& device, const CompileOptions& options)
    : state_(std::make_shared<ProgramState>(graph, runtime::DeviceState::of(device), options)),
      signature_(std::make_shared<runtime::Signature>(graph, runtime::DeviceState::of(device))),
      dispatcher_(std::make_shared<runtime::Dispatcher>(graph, state_, options)) {}

const std::vector<Port>& Program::inputs() const {
    return signature_->inputs();
}

const std::vector<Port>& Program::outputs() const {
    return signature_->outputs();
}

const std::vector<Port>& Program::states() const {
    return signature_->states();
}

Device Program::device() const {
    return runtime::DeviceState::handle(state_->device());
}

std::vector<Tensor> Program::operator()(TensorList inputs) const {
    return Invocation(signature_, own_state_.get(), inputs).give(*dispatcher_);
}

std::vector<Tensor> Program::operator()(const State& state, TensorList inputs) const {
    return Invocation(signature_, &state, inputs).give(*dispatcher_);
}

bool Program::needs_host(TensorList inputs) const {
    runtime::check_inputs(signature_->inputs(), inputs);
    std::vector<Shape> shapes;
    for (const auto [is_state, index] : signature_->input_roles()) {
        shapes.push_back(is_state ? signature_->declarations()[index].initial.shape() : inputs[index].shape());
    }
    return dispatcher_->segments_for(shapes) != nullptr;
}

std::vector<Segment> Program::segments(TensorList inputs) const {
    std::vector<Segment> found;
    const auto note = [&](const std::shared_ptr<ProgramState>& part, std::span<const Tensor> tensors) {
        std::vector<compiler::InputLayout> layouts;
        runtime::describe_inputs(*part->device(), tensors, layouts);
        const std::shared_ptr<LoadedPlan> loaded = part->plan_for(layouts);
        const auto seen = std::ranges::find(found, loaded, [](const Segment& segment) { return segment.plan.plan_; });
        if (seen == found.end()) {
            found.push_back(
                {Plan(part, loaded, part == state_ ? signature_ : nullptr), {tensors.begin(), tensors.end()}});
        } else {
            ++seen->runs;
        }
    };
    const std::vector<Tensor> all = with_initial_state(*signature_, inputs);
    if (const auto segmented = dispatcher_->segments_for(all)) {
        segmented->run(all, {}, note);
    } else {
        note(state_, all);
    }
    return found;
}

Event Program::run(TensorList inputs, TensorList outputs) const {
    return Invocation(signature_, own_state_.get(), inputs).fill(*dispatcher_, outputs);
}

Event Program::run(const State& state, TensorList inputs, TensorList outputs) const {
    return Invocation(signature_, &state, inputs).fill(*dispatcher_, outputs);
}

Plan Program::plan(const std::map<std::string, Shape>& shapes) const {
    return {state_, state_->plan_for(dense_layouts(*state_, *signature_, shapes)), signature_};
}

Plan Program::plan_up_to(const std::map<std::string, Shape>& maxima) const {
    return {state_, state_->plans().up_to(dense_layouts(*state_, *signature_, maxima)), signature_};
}

Plan Program::plan(const std::map<std::string, Shape>& shapes, const std::map<std::string, Shape>& strides) const {
    check_strides(*signature_, strides);
    return {state_, state_->plans().with_strides(dense_layouts(*state_, *signature_, shapes), false, strides),
            signature_};
}

Plan Program::plan_up_to(const std::map<std::string, Shape>& maxima,
                         const std::map<std::string, Shape>& strides) const {
    check_strides(*signature_, strides);
    return {state_, state_->plans().with_strides(dense_layouts(*state_, *signature_, maxima), true, strides),
            signature_};
}

void Program::reserve(const std::map<std::string, Shape>& maxima) const {
    state_->plans().reserve(dense_layouts(*state_, *signature_, maxima));
}

Program compile(const Graph& graph, const Device& device, const CompileOptions& options) {
    for (const std::string& name : options.f32_nodes) {
        require(has_node(detail::GraphAccess::state(graph)->graph, name), "the graph has no node '{}' to keep in f32",
                name);
    }
    Program program(graph, device, options);
    if (program.states().size() == 1 && program.states()[0].name == ops::random_state_name) {
        program.own_state_ = std::make_shared<State>(program);
    }
    std::vector<Shape> shapes;
    while (shapes.size() < program.state_->inputs().size()) {
        const std::optional<Shape> shape = program.signature_->default_shape(shapes.size());
        if (!shape) return program;
        shapes.push_back(*shape);
    }
    if (!program.dispatcher_->segments_for(shapes)) program.plan();
    return program;
}

}  // namespace ferrule
