#include <algorithm>

#include "ferrule/ops/control.hpp"
#include "ferrule/ops/movement.hpp"
#include "graph/copy.hpp"
#include "ops/lowering.hpp"
#include "ops/random_state.hpp"

namespace ferrule {
namespace {

using detail::GraphAccess;
using detail::GraphState;
using detail::StateDeclaration;

const ir::NamedValue& input_of(const GraphState& graph, const StateDeclaration& state) {
    return graph.graph.inputs()[state.input];
}

/// The value in `caller` of a piece of the callee's state, which the first call declares.
Value take_over(Graph caller, const GraphState& callee, const StateDeclaration& state) {
    const auto& [name, value] = input_of(callee, state);
    if (name == ops::random_state_name) return ops::fork_random_state(caller);

    const std::shared_ptr<GraphState>& target = GraphAccess::state(caller);
    for (const StateDeclaration& known : target->states) {
        if (input_of(*target, known).name != name) continue;
        const bool is_same = known.initial.bytes().data() == state.initial.bytes().data();
        require(is_same, "both graphs have state or a parameter named '{}'", name);
        require(!state.output, "state '{}' is updated by an earlier call, and can be updated only once", name);
        return GraphAccess::value(target, input_of(*target, known).value);
    }
    const ir::Type& type = callee.graph.type(value);
    require<Unsupported>(ir::fixed_shape(type.shape).has_value(),
                         "state '{}' has the open shape {}; call the graph without it, and `carry` it in the caller",
                         name, to_string(type.shape));
    Value adopted = caller.input(name, type.dtype, type.shape);
    declare_state(*target, target->graph.inputs().size() - 1, state.initial).is_parameter = state.is_parameter;
    return adopted;
}

/// A value for each of the callee's inputs, state included.
ops::Values operands_of(const Graph& callee, const ops::Values& arguments) {
    const GraphState& source = *GraphAccess::state(callee);
    const std::size_t count = callee.inputs().size();
    require(arguments.size() == count, "the graph takes {} inputs, but {} were given", count, arguments.size());
    ops::Values operands;
    auto argument = arguments.begin();
    for (std::size_t i = 0; i < source.graph.inputs().size(); ++i) {
        const auto state = std::ranges::find(source.states, i, &StateDeclaration::input);
        operands.push_back(state == source.states.end() ? *argument++
                                                        : take_over(arguments[0].graph(), source, *state));
    }
    return operands;
}

/// Adds the nodes of `source` to the graph of its operands, and gives all its outputs.
ops::Values inline_graph(const Graph& graph, const ir::Graph& source, const ops::Values& operands) {
    std::vector<Extents> shapes;
    for (const Value& operand : operands) shapes.push_back(operand.shape());
    ir::Substitution names;
    ir::bind_inputs(source, shapes, names);
    ops::Values fitted;
    for (const auto& [name, value] : source.inputs()) {
        const Value& operand = operands[fitted.size()];
        require(operand.dtype() == source.type(value).dtype, "input '{}' holds {}, but the graph needs {}", name,
                to_string(operand.dtype()), to_string(source.type(value).dtype));
        // The reshape checks, once there are numbers, what the callee takes for granted.
        fitted.push_back(reshape(operand, names(source.type(value)).shape));
    }
    ir::Copier copier(GraphAccess::state(graph)->graph, std::move(names));
    return ops::values_of(graph, copier.copy(source, ops::ids_of(graph, fitted)));
}

}  // namespace

std::vector<Value> call(const Graph& callee, const std::vector<Value>& arguments) {
    require(!arguments.empty(), "call: it needs at least one argument, whose graph it adds to");
    Graph graph = arguments[0].graph();
    return ops::named("call", graph, [&] {
        require(GraphAccess::state(callee) != GraphAccess::state(graph), "a graph cannot call itself");
        const GraphState& source = *GraphAccess::state(callee);
        const ops::Values operands = operands_of(callee, arguments);
        const ops::Values outputs = inline_graph(graph, source.graph, operands);
        ops::Values results;
        for (std::size_t i = 0; i < outputs.size(); ++i) {
            const auto state = std::ranges::find(source.states, i, &StateDeclaration::output);
            if (state == source.states.end()) {
                results.push_back(outputs[i]);
            } else if (input_of(source, *state).name != ops::random_state_name) {
                graph.update(operands[state->input], outputs[i]);
            }
        }
        return results;
    });
}

}  // namespace ferrule
