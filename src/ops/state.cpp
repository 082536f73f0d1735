#include <algorithm>

#include "base/error.hpp"
#include "ferrule/graph.hpp"
#include "graph/infer.hpp"
#include "ops/graph_access.hpp"

namespace ferrule {
namespace {

using detail::GraphAccess;
using detail::StateDeclaration;

/// The ports that no state has at `position`.
template <class Position>
std::vector<Port> without_state(std::vector<Port> ports, const std::vector<StateDeclaration>& states,
                                Position position) {
    std::vector<Port> result;
    for (std::size_t i = 0; i < ports.size(); ++i) {
        if (std::ranges::count(states, i, position) == 0) result.push_back(std::move(ports[i]));
    }
    return result;
}

Port input_port(const ir::Graph& graph, std::size_t input) {
    return detail::ports(graph, {graph.inputs()[input]})[0];
}

}  // namespace

void detail::check_state(const Port& state, DType dtype, const Extents& shape, std::string_view role) {
    if (dtype == state.dtype && ir::may_equal(shape, state.shape)) return;
    fail("state '{}' is {} {}, but its {} is {} {}", state.name, to_string(state.dtype), to_string(state.shape), role,
         to_string(dtype), to_string(shape));
}

StateDeclaration& detail::declare_state(GraphState& graph, std::size_t input, HostArray initial) {
    const Port port = input_port(graph.graph, input);
    require(std::ranges::count(graph.states, input, &StateDeclaration::input) == 0, "'{}' is already state", port.name);
    check_state(port, initial.dtype(), ir::to_extents(initial.shape()), "initial value");
    return graph.states.emplace_back(StateDeclaration{input, std::nullopt, std::move(initial)});
}

void Graph::update(const Value& state, const Value& next) {
    require(GraphAccess::state(state) == state_ && GraphAccess::state(next) == state_,
            "state and its next value must be values of this graph");
    ir::Graph& graph = state_->graph;
    const auto declared = std::ranges::find(state_->states, GraphAccess::id(state), [&](const StateDeclaration& other) {
        return graph.inputs()[other.input].value;
    });
    require(declared != state_->states.end(), "only a value that Graph::state gave can be updated");
    const Port port = input_port(graph, declared->input);
    require(!declared->is_parameter, "'{}' is a parameter; declare it as state to update it", port.name);
    require(!declared->output, "state '{}' is already updated", port.name);
    detail::check_state(port, next.dtype(), next.shape(), "next value");
    graph.add_output("next " + port.name, GraphAccess::id(next));
    declared->output = graph.outputs().size() - 1;
}

std::vector<Port> Graph::inputs() const {
    return without_state(detail::ports(state_->graph, state_->graph.inputs()), state_->states,
                         &StateDeclaration::input);
}

std::vector<Port> Graph::outputs() const {
    return without_state(detail::ports(state_->graph, state_->graph.outputs()), state_->states,
                         &StateDeclaration::output);
}

std::vector<Port> Graph::states() const {
    std::vector<Port> result;
    result.reserve(state_->states.size());
    for (const StateDeclaration& state : state_->states) result.push_back(input_port(state_->graph, state.input));
    return result;
}

}  // namespace ferrule
