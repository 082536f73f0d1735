#pragma once

#include "ferrule/nn/trainer.hpp"
#include "nn/ranks.hpp"

namespace ferrule::nn {

/// A group that sums on its devices where NCCL can join those of all ranks, and otherwise on the host.
Group group_of(std::shared_ptr<const Ranks> ranks);

}  // namespace ferrule::nn
