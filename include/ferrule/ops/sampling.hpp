#pragma once

#include "ferrule/graph.hpp"
#include "ferrule/ops/resize.hpp"

namespace ferrule {

/// What lies outside an image.
enum class Border : std::uint8_t { zeros, edge, reflect };

struct GridOptions {
    /// Puts -1 and 1 at the centres of the outermost pixels, instead of at their outer edges.
    bool align_corners = false;
    Interpolation interpolation = Interpolation::linear;
    Border border = Border::zeros;
};

/// Samples [batch, channels, spatial...] floats at the points of `grid`, [batch, result's spatial..., coordinates].
/// Coordinates run from -1 to 1 over the image, and that of the last axis comes first.
FERRULE_API Value grid_sample(const Value& x, const Value& grid, const GridOptions& options = {});
/// The grid of the given spatial extents that affine transforms, [batch, n, n + 1], make of the regular one.
/// Of the options, only `align_corners` matters.
FERRULE_API Value affine_grid(const Value& transforms, const Extents& extents, const GridOptions& options = {});

}  // namespace ferrule
