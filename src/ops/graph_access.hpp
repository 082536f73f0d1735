#pragma once

#include "base/host_array.hpp"
#include "ferrule/graph.hpp"
#include "graph/graph.hpp"

namespace ferrule::detail {

/// To the compiler, state is an input, and an output that replaces it.
struct StateDeclaration {
    /// Positions among the inputs and outputs of the `ir::Graph`.
    std::size_t input = 0;
    std::optional<std::size_t> output;
    HostArray initial;
    bool is_parameter = false;
};

struct GraphState {
    ir::Graph graph;
    /// The `Node::source` of the nodes that are added now.
    std::string source;
    std::vector<StateDeclaration> states{};
};

/// Describes inputs or outputs of a graph.
std::vector<Port> ports(const ir::Graph& graph, const std::vector<ir::NamedValue>& values);

/// Turns an input into state that no output updates yet. Throws InvalidArgument if `initial` does not fit it.
StateDeclaration& declare_state(GraphState& graph, std::size_t input, HostArray initial);
/// Throws InvalidArgument, naming the state, unless it can have this type and shape.
void check_state(const Port& state, DType dtype, const Extents& shape, std::string_view role);

/// The library's way into the public handles.
struct GraphAccess {
    static const std::shared_ptr<GraphState>& state(const Graph& graph) { return graph.state_; }
    static const std::shared_ptr<GraphState>& state(const Value& value) { return value.graph_; }
    static ir::ValueId id(const Value& value) { return value.id_; }
    static Value value(std::shared_ptr<GraphState> state, ir::ValueId id) { return {std::move(state), id}; }
    static Graph graph(std::shared_ptr<GraphState> state) { return Graph(std::move(state)); }
};

}  // namespace ferrule::detail
