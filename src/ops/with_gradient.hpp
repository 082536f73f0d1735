#pragma once

#include "ops/lowering.hpp"

namespace ferrule::ops {

/// Gives a gradient for each operand from the operands, the result and the result's gradient.
using Backward = std::function<Values(const Values& operands, const Value& result, const Value& gradient)>;

/// A `composite` with a rule of its own for its gradient. Both functions may use only the values that they are given.
Value with_gradient(std::string_view name, const Values& operands, const std::function<Value(const Values&)>& forward,
                    const Backward& backward);

}  // namespace ferrule::ops
