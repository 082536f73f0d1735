#pragma once

#include <vector>

#include "ferrule/image.hpp"

// The arithmetic of an `ImageFormat`, for files and frames alike.

namespace ferrule::interop {

/// From a picture's level, which is 0 to 1, to a tensor's value.
struct LevelMap {
    double scale = 1;
    double offset = 0;

    LevelMap inverse() const { return {1 / scale, -offset / scale}; }
};

/// Throws InvalidArgument if the range is empty.
LevelMap alpha_map(const ImageFormat& format, DType dtype);
/// For the first `count` colours of a tensor, in its order. Throws InvalidArgument if a deviation is 0, too.
std::vector<LevelMap> colour_maps(const ImageFormat& format, DType dtype, int count);

}  // namespace ferrule::interop
