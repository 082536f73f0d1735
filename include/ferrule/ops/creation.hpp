#pragma once

#include "ferrule/ops/operand.hpp"

namespace ferrule {

/// A tensor whose elements all equal `fill`.
FERRULE_API Value full(const Graph& graph, DType dtype, const Extents& shape, Number fill);
/// The same, with the element type and shape of `x`.
FERRULE_API Value full_like(const Value& x, Number fill);
/// 0, 1, ..., count - 1.
FERRULE_API Value arange(const Graph& graph, const Extent& count, DType dtype = i64);
/// A matrix with ones on one diagonal: the main one, or that many places above it.
FERRULE_API Value eye(const Graph& graph, DType dtype, const Extent& rows, const Extent& columns,
                      std::int64_t diagonal = 0);
/// The number that an extent has in each call, as a tensor of rank 0.
FERRULE_API Value extent_value(const Graph& graph, const Extent& extent, DType dtype = i64);
/// The extents of `x` as an i64 tensor with one axis.
FERRULE_API Value shape_of(const Value& x);

}  // namespace ferrule
