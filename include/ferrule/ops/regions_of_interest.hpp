#pragma once

#include <cstdint>

#include "ferrule/ops/resize.hpp"
#include "ferrule/shape.hpp"

namespace ferrule {

// Both of these cut boxes out of [batch, channels, height, width] floats, divide each into `bins` (rows, columns), and
// give [boxes, channels, rows, columns]. A box is the four floats left, top, right and bottom, and `samples` holds the
// number of its image in the batch.

/// How the points of a bin are combined.
enum class RoiReduction : std::uint8_t {
    mean,
    max,
    max_term,  ///< The largest of the weighted pixels that the points are sums of, which is ONNX's `max`.
};

struct RoiAlignOptions {
    /// Turns the boxes' coordinates into pixels, after which `pixel_offset` is subtracted.
    double scale = 1;
    double pixel_offset = 0.5;
    /// A smaller box is widened to this many pixels, unless it is 0.
    double least_size = 0;
    /// Along each axis a bin has one point for each pixel, but no fewer or more than these.
    std::int64_t fewest_points = 0;
    std::int64_t most_points = 1024;
    /// Puts the first and last points of a box on its edges, instead of each in the middle of its share.
    bool align_corners = false;
    /// Nearest or linear.
    Interpolation interpolation = Interpolation::linear;
    RoiReduction reduction = RoiReduction::mean;
    /// The value of a point that lies more than a pixel outside the image.
    double fill = 0;
};

/// Combines a regular grid of interpolated points in each bin, as Mask R-CNN does. A bin without points gives 0.
FERRULE_API Value roi_align(const Value& x, const Value& boxes, const Value& samples, const Shape& bins,
                            const RoiAlignOptions& options = {});

/// The largest pixel of each bin, or 0 if it has none, as in Fast R-CNN: the corners are multiplied by `scale` and
/// rounded, and both belong to the box.
FERRULE_API Value roi_pool(const Value& x, const Value& boxes, const Value& samples, const Shape& bins,
                           double scale = 1);

}  // namespace ferrule
