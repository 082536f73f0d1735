#pragma once

#include <vector>

#include "graph/graph.hpp"

namespace ferrule::compiler {

inline constexpr float largest_f16 = 65504;

/// The values to which a finite constant beyond f16's range may have been added, as models do to mask attention's
/// scores. If it became infinite, a row that is masked everywhere would turn into NaN.
std::vector<bool> find_masked_values(const ir::Graph& graph);

}  // namespace ferrule::compiler
