#pragma once

#include "backends/cuda/codegen/tiling.hpp"

namespace ferrule::cuda {

struct RatedGeometry {
    Geometry geometry;
    double seconds = 0;
};

/// The tilings worth timing, by a model of the chip. `computed_share` is the part of the input's runs that the load
/// hook must compute rather than copy.
std::vector<RatedGeometry> search_tilings(const kernel::Chain& chain, const Chip& chip, double computed_share);

}  // namespace ferrule::cuda
