#pragma once

#include <vector>

#include "ferrule/ops/padding.hpp"
#include "ferrule/shape.hpp"

namespace ferrule::ops {

/// How a window slides, with every option spelt out for each spatial axis.
struct Sliding {
    Shape strides;
    Shape dilations;
    /// From the window's first element to its last, both included.
    Extents spans;
    Extents before;
    Extents after;
};

/// A list of options as one number for each axis. Throws InvalidArgument, naming `role`, if its length is wrong.
Shape for_each_axis(const Shape& numbers, std::size_t count, const char* role);

/// Checks and spells out the options. Padding of the kind `Same` is left at 0.
Sliding make_sliding(const Extents& window, const Shape& strides, const Shape& dilations, const Padding& padding);
/// The same, with all padding worked out for an input of the given spatial extents.
Sliding make_sliding(const Extents& input, const Extents& window, const Shape& strides, const Shape& dilations,
                     const Padding& padding);

/// Divides `total` between the two ends of one axis. A negative total goes to the end.
void share_padding(Sliding& sliding, int axis, const Extent& total, Padding::Same same);

}  // namespace ferrule::ops
