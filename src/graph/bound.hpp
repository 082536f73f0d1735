#pragma once

#include "graph/bounds.hpp"
#include "graph/copy.hpp"

namespace ferrule::ir {

/// The number that each named extent of a graph's inputs has for the given shapes.
/// Throws InvalidArgument, naming the input, if one does not fit.
ExtentValues values_of_names(const Graph& graph, std::span<const Shape> input_shapes);

/// The graph with numbers for the names in `fixed`, composites inlined, loops unrolled and dead nodes gone.
/// Throws Unsupported, naming the node, if what is left cannot be bounded.
Graph flatten(const Graph& graph, const ExtentValues& fixed, const Oracle& oracle);

/// The bounded form of a flat graph, which has one more input at the end: the entries of its `ExtentTable`.
/// Throws InvalidArgument, naming the node, if the example does not fit.
Graph bound(const Graph& flat, const ExtentRanges& ranges);

/// The same for a graph whose shapes are all fixed, and whose names have the listed numbers.
Graph bound_to_calls(const Graph& flat, const ListedCalls& calls);

}  // namespace ferrule::ir
