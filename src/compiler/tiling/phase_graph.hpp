#pragma once

#include "compiler/tiling/division.hpp"

namespace ferrule::compiler::tiling {

/// Where a tile's result lies along one axis of the whole tensor.
struct Placement {
    int axis = 0;
    Extent start;
    /// The elements that this tile stores, counted from `start`. The others are its neighbours'.
    Extent begin;
    Extent end;
};

/// One phase as a graph of its own. That of a tiled phase computes one tile. It is bounded, with a call for each tile:
/// every shape is fixed, and the named extents say where the tile lies.
struct PhaseGraph {
    struct Input {
        /// An input of the whole graph, or a value that is kept.
        ir::ValueId value = 0;
        /// True if it is the sum over the earlier tiles of one of this phase's totals.
        bool is_running_total = false;
    };
    struct Output {
        ir::ValueId value = 0;
        /// Its position among the whole graph's outputs, unless it is kept for later phases.
        std::optional<std::size_t> port{};
        std::vector<Placement> placements{};
    };

    ir::Graph graph;
    std::int64_t tiles = 1;
    /// In the graph's order, without a bounded graph's last input.
    std::vector<Input> inputs;
    std::vector<Output> outputs;
};

/// `counts` has the number of tiles along each of the division's dimensions.
PhaseGraph make_phase_graph(const Division& division, const Phase& phase, const Shape& counts);

}  // namespace ferrule::compiler::tiling
