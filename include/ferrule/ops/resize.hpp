#pragma once

#include <vector>

#include "ferrule/graph.hpp"

namespace ferrule {

enum class Interpolation : std::uint8_t { nearest, linear, cubic };

/// Where output pixel `i` lies in the input.
enum class Coordinates : std::uint8_t {
    half_pixel,            ///< `(i + 0.5) / scale - 0.5`
    half_pixel_symmetric,  ///< the same, centred again after the output's extent was rounded
    pytorch_half_pixel,    ///< as `half_pixel`, but 0 for an output of one pixel
    align_corners,         ///< the first and last pixels coincide
    asymmetric,            ///< `i / scale`
    half_pixel_to_corner,  ///< `(i + 0.5) / scale`, as in TensorFlow's search for the nearest pixel
};

/// Which pixel is the nearest to a coordinate.
enum class Rounding : std::uint8_t { half_down, half_up, floor, ceil };

struct ResizeOptions {
    Interpolation interpolation = Interpolation::nearest;
    Coordinates coordinates = Coordinates::half_pixel;
    Rounding rounding = Rounding::half_down;
    /// Widens a linear or cubic filter along axes that shrink.
    bool antialias = false;
    /// The slope of the cubic filter at a distance of 1.
    double cubic_coefficient = -0.75;
    /// Gives no weight to pixels outside the input, instead of repeating the edge.
    bool exclude_outside = false;
};

/// Resamples the last `extents.size()` axes to those extents. Interpolated integers are rounded to nearest.
FERRULE_API Value resize(const Value& x, const Extents& extents, const ResizeOptions& options = {});
/// Output pixel `i` lies at `(i - output_offset) / scale - input_offset` in the input.
struct PixelMap {
    double scale = 1;
    double input_offset = 0.5;
    double output_offset = -0.5;
};

/// `resize` with a map of its own for each of those axes, in the place of the options' `coordinates`.
FERRULE_API Value resize(const Value& x, const Extents& extents, const std::vector<PixelMap>& maps,
                         const ResizeOptions& options);

/// Resamples the last `scales.size()` axes to `floor(extent * scale)` pixels. A scale stands for the simplest fraction
/// that equals it in f32, so 10 pixels times 0.7 give 7.
FERRULE_API Value rescale(const Value& x, const std::vector<double>& scales, const ResizeOptions& options = {});

}  // namespace ferrule
