#pragma once

#include "ferrule/graph.hpp"
#include "ferrule/ops/padding.hpp"
#include "ferrule/shape.hpp"

namespace ferrule {

// Windows slide over the last `window.size()` axes. A list of options has one number for each of those, or one for all.

struct PoolOptions {
    Shape window{};
    /// By default, the window.
    Shape strides{};
    Shape dilations{1};
    Padding padding{};
    /// Adds a last window that overhangs the end, unless it would start beyond the input.
    bool ceil_mode = false;
    /// Lets the padding count in the divisor of `average_pool`.
    bool count_padding = false;
};

/// The largest element of each window. Padding never wins.
FERRULE_API Value max_pool(const Value& x, const PoolOptions& options);
/// For each window, the i64 row-major position of its first largest element within the pooled axes.
FERRULE_API Value argmax_pool(const Value& x, const PoolOptions& options);
/// The mean of each window of floats.
FERRULE_API Value average_pool(const Value& x, const PoolOptions& options);
/// The p-norm of each window of floats.
FERRULE_API Value lp_pool(const Value& x, double p, const PoolOptions& options);

/// The partial inverse of `max_pool`: zeros whose last axes have the given extents, with each element of `x` at its
/// position, as `argmax_pool` counts them.
FERRULE_API Value max_unpool(const Value& x, const Value& positions, const Extents& extents);

/// Each window's elements, with zeros for the padding: [..., spatial...] becomes [..., elements of a window, windows].
FERRULE_API Value unfold(const Value& x, const PoolOptions& options);
/// The adjoint of `unfold` for a tensor whose last axes have the given extents: elements that overlap are added.
FERRULE_API Value fold(const Value& columns, const Extents& extents, const PoolOptions& options);

}  // namespace ferrule
