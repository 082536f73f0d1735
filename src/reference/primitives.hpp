#pragma once

#include <span>

#include "graph/primitives.hpp"

// What each primitive computes. `shape` is the result's, which is never empty. The result has the operands' type,
// unless the primitive says otherwise.

namespace ferrule::reference {

using Operands = std::span<const HostArray>;

HostArray compute(const ir::Reshape& reshape, Operands operands, const Shape& shape);
HostArray compute(const ir::Permute& permute, Operands operands, const Shape& shape);
HostArray compute(const ir::Broadcast& broadcast, Operands operands, const Shape& shape);
HostArray compute(const ir::Slice& slice, Operands operands, const Shape& shape);
HostArray compute(const ir::Pad& pad, Operands operands, const Shape& shape);
HostArray compute(const ir::Concat& concat, Operands operands, const Shape& shape);
HostArray compute(const ir::Window& window, Operands operands, const Shape& shape);
HostArray compute(const ir::Gather& gather, Operands operands, const Shape& shape);
HostArray compute(const ir::Lookup& lookup, Operands operands, const Shape& shape);

HostArray compute(const ir::Scatter& scatter, Operands operands, const Shape& shape);
HostArray compute(const ir::Sort& sort, Operands operands, const Shape& shape);

HostArray compute(const ir::Map& map, Operands operands, const Shape& shape);
HostArray compute(const ir::Reduce& reduce, Operands operands, const Shape& shape);
HostArray compute(const ir::Scan& scan, Operands operands, const Shape& shape);

HostArray compute(const ir::Matmul& matmul, Operands operands, const Shape& shape);
HostArray compute(const ir::Conv& conv, Operands operands, const Shape& shape);
HostArray compute(const ir::FilterGradient& filter, Operands operands, const Shape& shape);

/// Every result, with floats as f64. Unlike the others, it takes empty shapes too.
std::vector<HostArray> compute(const ir::Custom& custom, Operands operands);

}  // namespace ferrule::reference
