#pragma once

#include "backends/cuda/codegen/tiling.hpp"

namespace ferrule::cuda {

/// Lays weights out as the tensor-core template holds them in shared memory: those of the chain's later layers, and
/// then the first layer's as [group][column set][chunk][run][column][lane].
kernel::Kernel pack_weights(const kernel::Chain& chain, const Geometry& geometry);

}  // namespace ferrule::cuda
