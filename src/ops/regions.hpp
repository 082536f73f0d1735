#pragma once

#include "ferrule/ops/control.hpp"
#include "ops/lowering.hpp"

// A region is traced in the graph around it, on `ir::Argument`s, and then copied out. So a body uses outer values like
// any others, and what it used becomes the operands of the node that holds the region.

namespace ferrule::ops {

/// One list after the other.
Values both(Values a, const Values& b);

/// The elements of an integer tensor of a fixed shape, as extents.
Extents measure(const Value& numbers);

/// One step of a loop that decides for itself whether there is another.
struct WhileStep {
    Value goes_on;
    LoopResult result;
};

/// Runs `body` if `starts` holds, and then for as long as the body says.
LoopResult do_while(const Value& starts, const Values& initial, const std::function<WhileStep(const Values&)>& body);

}  // namespace ferrule::ops
