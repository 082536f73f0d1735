#pragma once

#include "ferrule/graph.hpp"
#include "graph/primitives.hpp"

// The adjoints of the linear primitives that need more than a line. All work with named extents.

namespace ferrule::ops {

/// The adjoint of `narrow`: `extent` elements along one axis, with those of `x` at `start`, `start + step`, ... and
/// zeros elsewhere. What falls outside is dropped.
Value unslice(const Value& x, int axis, const Extent& start, std::int64_t step, const Extent& extent);

/// The adjoint of `ir::Window`: adds each element of [..., windows..., sizes...] into the place that it came from, in
/// [..., extents...]. It is a sum of shifted views, so it has a fixed order and fuses like any elementwise code.
Value unwindow(const Value& windows, const ir::Window& window, const Extents& extents);

/// The adjoint of `conv` in its input, whose spatial extents are `extents`.
Value conv_input_adjoint(const Value& gradient, const Value& weights, const ir::Conv& conv, const Extents& extents);

}  // namespace ferrule::ops
