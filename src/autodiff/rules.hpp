#pragma once

#include "autodiff/sweep.hpp"

// The gradient of each primitive, written in operators. A primitive that has no `rule` has no gradient.

namespace ferrule::autodiff {

/// The gradients of a node's operands. Throws InvalidArgument, naming the node, if it has no rule.
Gradients differentiate(const Step& step);

/// A `product` of which `gradient` is a factor, but 0 wherever that is, even if another factor is not finite there. So
/// a branch that `where` did not take, or a row that was masked, cannot spoil the result with NaN. It is differentiated
/// as the plain product, whose slope at such a place need not be 0.
Value zero_absorbing(const Value& gradient, const Value& product);
/// That of `gradient * slope`.
Value scaled(const Value& gradient, const Value& slope);

Gradients rule(const ir::Map& map, const Step& step);
Gradients rule(const ir::Cast& cast, const Step& step);

Gradients rule(const ir::Reshape& reshape, const Step& step);
Gradients rule(const ir::Permute& permutation, const Step& step);
Gradients rule(const ir::Broadcast& broadcast, const Step& step);
Gradients rule(const ir::Slice& slice, const Step& step);
Gradients rule(const ir::Pad& pad, const Step& step);
Gradients rule(const ir::Concat& concat, const Step& step);
Gradients rule(const ir::Window& window, const Step& step);

Gradients rule(const ir::Gather& gather, const Step& step);
Gradients rule(const ir::Scatter& primitive, const Step& step);

Gradients rule(const ir::Reduce& reduce, const Step& step);
Gradients rule(const ir::Scan& scan, const Step& step);

Gradients rule(const ir::Matmul& matmul, const Step& step);
Gradients rule(const ir::Conv& conv, const Step& step);
Gradients rule(const ir::FilterGradient& filter, const Step& step);

Gradients rule(const ir::Composite& composite, const Step& step);
Gradients rule(const ir::Loop& primitive, const Step& step);
Gradients rule(const ir::While& primitive, const Step& step);
Gradients rule(const ir::If& primitive, const Step& step);

/// The gradient of `x` in `pooled = max_pool(x)`. With `y`, a window's winner is the first element that equals it.
Value through_max_pool(const Value& pooled, const Value& x, const Value& gradient, const std::optional<Value>& y = {});

/// Nothing unless `y` is the result of a ReLU.
std::optional<Value> operand_of_relu(const Value& y);

}  // namespace ferrule::autodiff
