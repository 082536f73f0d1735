#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "ferrule/export.hpp"

namespace ferrule {

/// The extent of each axis, outermost first. A scalar has none.
using Shape = std::vector<std::int64_t>;

/// A list of axes. In the public API a negative axis counts from the end.
using Axes = std::vector<int>;

/// The product of the extents. Throws InvalidArgument if one is negative or the product overflows.
FERRULE_API std::int64_t element_count(const Shape& shape);

/// A shape as text, such as "[1, 3, 224, 224]".
FERRULE_API std::string to_string(const Shape& shape);

}  // namespace ferrule
