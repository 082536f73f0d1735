#pragma once

#include "ferrule/graph.hpp"
#include "graph/primitives.hpp"

namespace ferrule::compiler {

/// An `ir::FilterGradient` of operands with fixed shapes, as a contraction.
Value filter_gradient(const Value& x, const Value& gradient, const ir::FilterGradient& filter);

}  // namespace ferrule::compiler
