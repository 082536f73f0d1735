// The calls of `Graph` that take a tensor.

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "ferrule/tensor.hpp"
#include "ops/lowering.hpp"

namespace ferrule {
namespace {

HostArray snapshot(const Tensor& tensor) {
    return {tensor.dtype(), tensor.shape(), tensor.to_bytes()};
}

std::size_t position_of(const std::vector<ir::NamedValue>& values, std::string_view name, std::string_view role) {
    const auto found = std::ranges::find(values, name, &ir::NamedValue::name);
    if (found != values.end()) return found - values.begin();
    fail("the graph has no {} '{}'; it has {}", role, name,
         join(values, ", ", [](const ir::NamedValue& value) { return "'" + value.name + "'"; }));
}

}  // namespace

Value Graph::constant(const Tensor& tensor) {
    return ops::constant(*this, snapshot(tensor));
}

Value Graph::state(std::string name, const Tensor& initial) {
    HostArray contents = snapshot(initial);
    Value value = input(std::move(name), initial.dtype(), ir::to_extents(initial.shape()));
    declare_state(*state_, state_->graph.inputs().size() - 1, std::move(contents));
    return value;
}

Value Graph::parameter(std::string name, const Tensor& initial) {
    Value value = state(std::move(name), initial);
    state_->states.back().is_parameter = true;
    return value;
}

void Graph::carry(std::string_view input, std::string_view output) {
    const ir::Graph& graph = state_->graph;
    const ir::Type& type = graph.type(graph.inputs()[position_of(graph.inputs(), input, "input")].value);
    const std::optional<Shape> shape = ir::fixed_shape(type.shape);
    if (!shape) fail("input '{}' has the open shape {}, so it needs initial contents", input, to_string(type.shape));
    carry(input, output, Tensor::zeros(type.dtype, *shape));
}

void Graph::carry(std::string_view input, std::string_view output, const Tensor& initial) {
    const ir::Graph& graph = state_->graph;
    const std::size_t from = position_of(graph.outputs(), output, "output");
    const std::size_t to = position_of(graph.inputs(), input, "input");
    require(std::ranges::count(state_->states, from, &detail::StateDeclaration::output) == 0,
            "output '{}' is already carried", output);
    const ir::Type& next = graph.type(graph.outputs()[from].value);
    detail::check_state(detail::ports(graph, graph.inputs())[to], next.dtype, next.shape, "next value");
    declare_state(*state_, to, snapshot(initial)).output = from;
}

}  // namespace ferrule
