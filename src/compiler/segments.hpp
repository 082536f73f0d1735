#pragma once

#include <optional>
#include <string>
#include <vector>

#include "graph/graph.hpp"

// Divides a graph at the decisions that only the host can take.

namespace ferrule::compiler {

/// A part of a graph without decisions. It holds its own copy of whatever it needs that follows from constants.
struct Segment {
    /// Its inputs are the carriers of `names`, and then `inputs`.
    ir::Graph graph;
    /// The extents that the shapes of `inputs` do not give. A plan is chosen by shapes alone, so each comes as the
    /// shape of an empty tensor.
    std::vector<std::string> names;
    /// Values of the whole graph.
    std::vector<ir::ValueId> inputs;
    std::vector<ir::ValueId> outputs;
};

/// The shape of the empty tensor of `u8` that carries an extent's number, which may be negative.
Shape carrier_shape(std::int64_t number);

/// All that can be computed after the earlier rounds, and then the decisions that this makes possible.
struct Round {
    std::optional<Segment> segment;
    /// Nodes of the whole graph. Operands that follow from constants have moved into their regions.
    std::vector<ir::Node> decisions;
    /// The values that no later round needs.
    std::vector<ir::ValueId> finished;
};

/// Each node is in the earliest round that it can be in, so that independent decisions share one wait for the device.
std::vector<Round> divide_into_rounds(const ir::Graph& graph);

/// The first decision that the outputs need, or null.
const ir::Node* first_decision(const ir::Graph& graph);
/// Throws Unsupported, naming the node, if there is one.
void require_static(const ir::Graph& graph);
/// True if the outputs need a decision that the shapes of the inputs may settle.
bool may_settle_by_shapes(const ir::Graph& graph);
/// How many of a decision's first operands the host reads.
std::size_t deciding_operands(const ir::Node& node);

}  // namespace ferrule::compiler
