#pragma once

#include "device/backend.hpp"
#include "ferrule/graph.hpp"
#include "graph/primitives.hpp"

namespace ferrule::compiler {

/// An `ir::FilterGradient` of operands with fixed shapes, as a contraction and a sum.
Value filter_gradient(const Value& x, const Value& gradient, const ir::FilterGradient& filter,
                      const device::Traits& traits);

}  // namespace ferrule::compiler
