#pragma once

#include <functional>
#include <vector>

#include "ferrule/graph.hpp"

// Reverse-mode differentiation. A gradient is made of ordinary operators, in the graph of the values that it is about,
// so it compiles, fuses and can be differentiated like anything else. These calls add nodes and compute nothing.

namespace ferrule {

/// The gradient of `y`, a float with one element, with respect to each of `xs`: any floats of the same graph. It is
/// zero for a value that `y` does not depend on. Throws InvalidArgument, naming the node, if a gradient does not exist:
/// because it would have to pass a node that has none, or because `y` depends on the value only through integers.
FERRULE_API std::vector<Value> gradients(const Value& y, const std::vector<Value>& xs);

/// The same for the sum of all `ys[i] * seeds[i]`, with the seeds held constant: a vector-Jacobian product. Each seed
/// has the type and shape of its value.
FERRULE_API std::vector<Value> gradients(const std::vector<Value>& ys, const std::vector<Value>& seeds,
                                         const std::vector<Value>& xs);

/// `x`, but a constant as far as gradients go.
FERRULE_API Value stop_gradient(const Value& x);

/// Gives the gradient of each operand from the operands, the result and the result's gradient.
using GradientRule =
    std::function<std::vector<Value>(const std::vector<Value>& operands, const Value& result, const Value& gradient)>;

/// `forward(operands)`, whose gradient is `backward`. Both are called once, before this returns, and may use only the
/// values that they are given. What `backward` gives for an operand that is no float is ignored.
FERRULE_API Value custom_gradient(const std::vector<Value>& operands,
                                  const std::function<Value(const std::vector<Value>&)>& forward,
                                  const GradientRule& backward);

}  // namespace ferrule
