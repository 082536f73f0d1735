#pragma once

#include <optional>
#include <vector>

#include "base/op.hpp"
#include "ferrule/graph.hpp"

// `ir::Scatter` in other primitives, for data [outer, places, inner] and updates [outer, count, inner], none empty.

namespace ferrule::compiler {

/// For `count` indices of any value.
Value scattered(const Value& data, const Value& indices, const Value& updates, std::optional<Op> op);

/// For known indices that name a regular block of the places: as a choice between views. Nothing for any others.
/// The result has `shape`, which is how the data lies in the graph: over those axes a block needs no division.
std::optional<Value> scattered_as_views(const Value& data, const std::vector<std::int64_t>& indices,
                                        const Value& updates, std::optional<Op> op, const Extents& shape);

}  // namespace ferrule::compiler
