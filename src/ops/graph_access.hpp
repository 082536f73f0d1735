#pragma once

#include "ferrule/graph.hpp"
#include "graph/graph.hpp"

namespace ferrule::detail {

struct GraphState {
    ir::Graph graph;
    /// The `Node::source` of the nodes that are added now.
    std::string source;
};

/// The library's way into the public handles.
struct GraphAccess {
    static const std::shared_ptr<GraphState>& state(const Graph& graph) { return graph.state_; }
    static const std::shared_ptr<GraphState>& state(const Value& value) { return value.graph_; }
    static ir::ValueId id(const Value& value) { return value.id_; }
    static Value value(std::shared_ptr<GraphState> state, ir::ValueId id) { return {std::move(state), id}; }
    static Graph graph(std::shared_ptr<GraphState> state) { return Graph(std::move(state)); }
};

}  // namespace ferrule::detail
