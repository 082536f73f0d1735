#pragma once

#include "ferrule/graph.hpp"

namespace ferrule::ops {

/// Indices as i64, with the negative ones counted from the end.
Value from_start(const Value& indices, const Extent& extent);

}  // namespace ferrule::ops
