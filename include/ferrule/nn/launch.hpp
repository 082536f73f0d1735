#pragma once

#include "ferrule/nn/trainer.hpp"

namespace ferrule::nn {

/// The processes that `mpirun` started, or without it this one alone. It loads the module `ferrule-mpi`, and starts MPI
/// unless the application has; the last copy of the group then ends it. Sums stay on the devices if all are CUDA's, no
/// two ranks share one, and the module `ferrule-nccl` loads; otherwise they go through the host. Blocks until every
/// rank has called it. Throws DeviceError under `mpirun` if the module is missing.
FERRULE_API Group launched_group();

}  // namespace ferrule::nn
