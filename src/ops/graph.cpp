#include "ferrule/graph.hpp"

#include "base/error.hpp"
#include "base/shape.hpp"
#include "ops/graph_access.hpp"

namespace ferrule {

using detail::GraphAccess;

std::vector<Port> detail::ports(const ir::Graph& graph, const std::vector<ir::NamedValue>& values) {
    std::vector<Port> result;
    result.reserve(values.size());
    for (const auto& [name, value] : values) result.push_back({name, graph.type(value).dtype, graph.type(value).shape});
    return result;
}

DType Value::dtype() const {
    return graph_->graph.type(id_).dtype;
}

Extents Value::shape() const {
    return graph_->graph.type(id_).shape;
}

int Value::rank() const {
    return static_cast<int>(graph_->graph.type(id_).shape.size());
}

Extent Value::extent(int axis) const {
    return graph_->graph.type(id_).shape[normalize_axis(axis, rank())];
}

Graph Value::graph() const {
    return GraphAccess::graph(graph_);
}

Graph::Graph() : state_(std::make_shared<detail::GraphState>()) {}

Value Graph::input(std::string name, DType dtype, Extents shape) {
    for (const Extent& extent : shape) {
        if (extent.name() || extent.number().value_or(-1) >= 0) continue;
        fail("input '{}' has the extent {}, which is neither a name nor a number from 0 up", name, to_string(extent));
    }
    return GraphAccess::value(state_, state_->graph.add_input(std::move(name), {dtype, std::move(shape)}));
}

void Graph::output(std::string name, const Value& value) {
    require(GraphAccess::state(value) == state_, "output '{}' is a value of another graph", name);
    state_->graph.add_output(std::move(name), GraphAccess::id(value));
}

std::string to_string(const Graph& graph) {
    return ir::to_string(GraphAccess::state(graph)->graph);
}

}  // namespace ferrule
