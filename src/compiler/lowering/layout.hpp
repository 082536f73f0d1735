#pragma once

#include <span>

#include "compiler/target.hpp"
#include "graph/graph.hpp"

namespace ferrule::compiler {

/// For each value, the order in memory that its axes get if it is stored, outermost first. Convolutions read and write
/// channels-last, outputs and matrix products are row-major, and everything else follows its operands so that no kernel
/// need transpose.
std::vector<Axes> choose_layouts(const ir::Graph& graph, std::span<const InputLayout> inputs);

}  // namespace ferrule::compiler
