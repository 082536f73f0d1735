#pragma once

#include "compiler/schedule.hpp"
#include "compiler/target.hpp"
#include "compiler/tiling/division.hpp"

// From a static graph without storage types to its tasks. This compiles nothing, so it is cheap enough to try often.

namespace ferrule::compiler {

/// Every node on whole tensors. For a bounded graph, the last of `inputs` is for its extents.
Schedule draft_whole(const ir::Graph& graph, std::span<const InputLayout> inputs, const Target& target);

/// Phase by phase, with these numbers of tiles along the division's dimensions.
Schedule draft_tiled(const tiling::Division& division, const Shape& counts, std::span<const InputLayout> inputs,
                     const Target& target);

}  // namespace ferrule::compiler
