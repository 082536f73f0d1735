#pragma once

#include <span>

#include "graph/copy.hpp"

namespace ferrule::ir {

/// The graph for one set of input shapes: every extent is a number, `ExtentList` has become `Constant`, composites are
/// replaced by their regions, and nodes that no output needs are gone. A `Loop` stays, with its region specialised.
/// So does a decision that the oracle cannot settle, and with it the extents that it names.
/// Throws InvalidArgument, naming the input or node, if the shapes do not fit.
Graph specialize(const Graph& graph, std::span<const Shape> input_shapes, const Oracle& oracle = {});

/// A specialised graph with each `Loop` replaced by its steps.
Graph unroll(Graph graph);
/// Specialises and unrolls in one pass, so that the oracle sees each step. This also unrolls each `While`.
Graph unroll(const Graph& graph, std::span<const Shape> input_shapes, const Oracle& oracle);

/// For each value, whether the outputs need its node: for a result, or for an extent that it names.
std::vector<bool> find_needed(const Graph& graph);

/// For each value, how often the outputs and the nodes that they need use it.
std::vector<int> count_uses(const Graph& graph);

}  // namespace ferrule::ir
