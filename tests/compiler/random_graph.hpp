#pragma once

#include <cstdint>
#include <vector>

#include "base/host_array.hpp"
#include "ferrule/graph.hpp"

namespace ferrule::test {

/// A graph of public operators, with inputs for it. On floats every operator is continuous and keeps magnitudes near 1,
/// so rounding cannot grow into a difference that looks like a fault.
struct RandomGraph {
    Graph graph;
    std::vector<HostArray> inputs;
};

/// The same for one seed on every platform.
RandomGraph random_graph(std::uint64_t seed);

}  // namespace ferrule::test
