#include "graph/graph.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/overloaded.hpp"
#include "graph/bounds.hpp"
#include "graph/infer.hpp"

namespace ferrule::ir {
namespace {

void check_limits(const Type& type) {
    require<Unsupported>(type.shape.size() <= limits::rank, "a value of {} axes is past the limit of {}",
                         type.shape.size(), limits::rank);
    const std::optional<Shape> shape = fixed_shape(type.shape);
    if (shape && element_count(*shape) > limits::elements)
        fail<Unsupported>("a value of shape {} is past the limit of {} elements", ferrule::to_string(*shape),
                          limits::elements);
}

template <class D, class P>
D* decision_in(P& primitive) {
    return std::visit(
        Overloaded{[](std::derived_from<Decision> auto& p) -> D* { return &p; }, [](auto&) -> D* { return nullptr; }},
        primitive);
}

}  // namespace

const Decision* Node::decision() const {
    return decision_in<const Decision>(primitive);
}

Decision* Node::decision() {
    return decision_in<Decision>(primitive);
}

std::vector<ValueId> Graph::add(Node node) {
    node.results.clear();
    require<Unsupported>(nodes_.size() < limits::graph_nodes, "the graph is past the limit of {} primitives",
                         limits::graph_nodes);
    std::vector<Type> types = infer_types(*this, node);
    std::ranges::for_each(types, check_limits);
    const std::size_t first = values_.size();
    try {
        for (Type& type : types) {
            node.results.push_back(static_cast<ValueId>(values_.size()));
            values_.push_back({std::move(type), nodes_.size()});
        }
        nodes_.push_back(std::move(node));
    } catch (const std::bad_alloc&) {
        // No value may be left without its node.
        values_.resize(first);
        throw;
    }
    return nodes_.back().results;
}

ValueId Graph::add(Primitive primitive, std::vector<ValueId> operands, std::string source) {
    return add({.primitive = std::move(primitive), .operands = std::move(operands), .source = std::move(source)})[0];
}

ValueId Graph::add_input(std::string name, Type type) {
    require(!input_names_.contains(name), "the graph already has an input named '{}'", name);
    const ValueId value = add(Input{type.dtype, std::move(type.shape)}, {});
    input_names_.insert(name);
    inputs_.push_back({std::move(name), value});
    return value;
}

void Graph::add_output(std::string name, ValueId value) {
    require(output_names_.insert(name).second, "the graph already has an output named '{}'", name);
    outputs_.push_back({std::move(name), value});
}

Shape Graph::shape(ValueId value) const {
    Shape shape;
    for (const Extent& extent : type(value).shape)
        shape.push_back(bounds_ ? bounds_->capacity(extent) : extent.evaluate({}));
    return shape;
}

std::optional<Shape> fixed_shape(const Extents& extents) {
    Shape shape;
    for (const Extent& extent : extents) {
        const std::optional<std::int64_t> number = extent.number();
        if (!number) return std::nullopt;
        shape.push_back(*number);
    }
    return shape;
}

bool has_node(const Graph& graph, std::string_view source) {
    const auto holds_it = [&](const Region& region) { return has_node(*region, source); };
    return std::ranges::any_of(graph.nodes(), [&](const Node& node) {
        return node.source == source || std::ranges::any_of(node.regions, holds_it);
    });
}

Extents to_extents(const Shape& shape) {
    return {shape.begin(), shape.end()};
}

Extent product(const Extents& extents) {
    Extent result = 1;
    for (const Extent& extent : extents) result = result * extent;
    return result;
}

}  // namespace ferrule::ir
