#pragma once

#include <vector>

#include "ferrule/ops/resize.hpp"
#include "ops/fraction.hpp"

namespace ferrule::ops {

/// A part of an axis, in which 0 is the first pixel and 1 the last. What lies outside the axis becomes `fill`.
struct Crop {
    double start = 0;
    double end = 1;
    double fill = 0;
};

/// What becomes of one axis. The scale places the pixels, and need not be the ratio of the extents.
struct Resampling {
    Extent extent;
    Fraction scale;
    /// Spreads the pixels over this part, whatever the scale and the options' coordinates.
    std::optional<Crop> crop{};
    /// Added to the coordinates in the input.
    double shift = 0;
};

/// An axis times a scale, rounded down.
Resampling scaled(const Extent& input, double scale);

/// The general form of `resize` and `rescale`, for the last `axes.size()` axes.
Value resample(const Value& x, const std::vector<Resampling>& axes, const ResizeOptions& options);

/// The weight of a pixel at a distance, of either sign, for linear or cubic interpolation.
Value filter_weight(const Value& distance, Interpolation interpolation, double cubic_coefficient);

}  // namespace ferrule::ops
