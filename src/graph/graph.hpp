#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "graph/primitives.hpp"

namespace ferrule::ir {

/// Values are numbered in the order in which they were made.
using ValueId = std::uint32_t;

struct Node {
    Primitive primitive;
    std::vector<ValueId> operands{};
    std::vector<Region> regions{};
    /// For people: the model's node, or the operator, that this came from.
    std::string source{};
    /// Set by `Graph::add`.
    std::vector<ValueId> results{};

    template <class P>
    const P* as() const {
        return std::get_if<P>(&primitive);
    }
    /// True if the primitive is any of `P`.
    template <class... P>
    bool is() const {
        return (std::holds_alternative<P>(primitive) || ...);
    }
    /// Null unless the primitive is one.
    const Decision* decision() const;
    Decision* decision();
};

class Bounds;

struct NamedValue {
    std::string name;
    ValueId value = 0;
};

/// A computation in SSA form. Nodes are only ever appended, and are verified as they are, so every graph is well formed
/// and in topological order. A pass reads one graph and builds another.
class Graph {
public:
    Graph() = default;
    /// A *bounded* graph keeps named extents, and gives each tensor room for the largest that `bounds` allows.
    explicit Graph(std::shared_ptr<Bounds> bounds) : bounds_(std::move(bounds)) {}

    /// Appends a node and gives its results. Throws InvalidArgument if its operands do not fit it. What depends on a
    /// named extent is checked when the compiler adds the node again, with numbers.
    std::vector<ValueId> add(Node node);
    /// The same, for a primitive with one result and no region.
    ValueId add(Primitive primitive, std::vector<ValueId> operands, std::string source = {});
    /// Throws InvalidArgument if the name is taken.
    ValueId add_input(std::string name, Type type);
    void add_output(std::string name, ValueId value);

    const std::vector<Node>& nodes() const { return nodes_; }
    const std::vector<NamedValue>& inputs() const { return inputs_; }
    const std::vector<NamedValue>& outputs() const { return outputs_; }

    std::size_t value_count() const { return values_.size(); }
    /// References into a graph last until the next node is added.
    const Type& type(ValueId value) const { return values_[value].type; }
    const Node& producer(ValueId value) const { return nodes_[values_[value].node]; }
    /// The shape of a value whose extents are all numbers, or in a bounded graph the room that it has.
    Shape shape(ValueId value) const;
    /// Null unless the graph is bounded.
    const std::shared_ptr<Bounds>& bounds() const { return bounds_; }

private:
    struct Definition {
        Type type;
        std::size_t node;
    };

    std::vector<Node> nodes_;
    std::vector<Definition> values_;
    std::vector<NamedValue> inputs_;
    std::vector<NamedValue> outputs_;
    std::set<std::string> input_names_;
    std::set<std::string> output_names_;
    std::shared_ptr<Bounds> bounds_;
};

/// The numbers of a shape, unless an extent depends on a name.
std::optional<Shape> fixed_shape(const Extents& extents);
Extents to_extents(const Shape& shape);
Extent product(const Extents& extents);

/// True if a primitive of the graph, or of a region in it, stems from the node of this name.
bool has_node(const Graph& graph, std::string_view source);

std::string to_string(const Type& type);
std::string to_string(const Graph& graph);

}  // namespace ferrule::ir
