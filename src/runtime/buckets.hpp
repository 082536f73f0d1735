#pragma once

#include "graph/bounds.hpp"

namespace ferrule::runtime {

/// The ranges of the bounded plan that is to serve a call of a flat graph, and as many like it as come cheaply.
/// The ranges grow geometrically, so any sequence of calls needs few plans. `largest` has each name's greatest value
/// in any call so far.
ir::ExtentRanges choose_bucket(const ir::Graph& flat, const ExtentValues& call, const ExtentValues& largest);

}  // namespace ferrule::runtime
