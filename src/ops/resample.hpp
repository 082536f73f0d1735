#pragma once

#include <vector>

#include "ferrule/ops/resize.hpp"
#include "ops/fraction.hpp"

namespace ferrule::ops {

/// What becomes of one axis. The scale places the pixels, and need not be the ratio of the extents.
struct Resampling {
    Extent extent;
    Fraction scale;
};

/// The general form of `resize` and `rescale`, for the last `axes.size()` axes.
Value resample(const Value& x, const std::vector<Resampling>& axes, const ResizeOptions& options);

/// The weight of a pixel at a distance, of either sign, for linear or cubic interpolation.
Value filter_weight(const Value& distance, Interpolation interpolation, double cubic_coefficient);

}  // namespace ferrule::ops
