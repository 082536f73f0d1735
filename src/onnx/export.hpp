#pragma once

#include "onnx/graph_writer.hpp"

// Primitives as ONNX nodes of opset 19.

namespace ferrule::onnx {

inline constexpr std::int64_t written_opset = 19;

/// Writes the nodes that a graph's outputs need, with `arguments` for its inputs, and gives the outputs.
/// Throws Unsupported, naming the node, for what ONNX cannot express.
Names write_nodes(GraphWriter& writer, const ir::Graph& graph, const Names& arguments);

/// One node on its way out.
struct Exported {
    GraphWriter& w;
    const ir::Graph& graph;
    const ir::Node& node;
    /// Of all earlier values of the graph.
    const Names& names;

    const Name& operator[](std::size_t operand) const { return names[node.operands[operand]]; }
    Names operands(std::size_t first = 0) const;
    const ir::Type& type(std::size_t operand) const { return graph.type(node.operands[operand]); }
    const ir::Type& result() const { return graph.type(node.results[0]); }
};

Name write(const ir::Map& map, const Exported& e);

Names write(const ir::Composite& composite, const Exported& e);
Names write(const ir::Loop& loop, const Exported& e);
Names write(const ir::While& loop, const Exported& e);
Names write(const ir::If& branch, const Exported& e);
Names write(const ir::Measure& measure, const Exported& e);

/// The elements of one axis in reverse.
Name flipped(GraphWriter& w, const Name& x, int axis);

}  // namespace ferrule::onnx
