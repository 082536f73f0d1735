#pragma once

#include <cstdint>

#include "ferrule/graph.hpp"
#include "ferrule/shape.hpp"

namespace ferrule::test {

/// A graph with one f32 input, some of whose extents are named, and the largest shape that it is meant for.
struct OpenGraph {
    Graph graph;
    Shape maximum;
};

/// A random chain of the operators that have to mind where an axis ends.
OpenGraph random_open_graph(std::uint64_t seed);

}  // namespace ferrule::test
