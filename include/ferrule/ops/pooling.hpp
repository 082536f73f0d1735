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

}  // namespace ferrule
