#pragma once

#include "ferrule/graph.hpp"

namespace ferrule::compiler {

/// What `ir::Sort` gives for each row of a matrix that is not empty, in other primitives.
Value sorted_positions(const Value& rows, bool descending, std::int64_t count);

}  // namespace ferrule::compiler
