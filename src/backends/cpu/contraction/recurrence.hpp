#pragma once

#include "device/provider.hpp"

namespace ferrule::cpu {

/// All steps of a recurrent layer as one executable. Its weights are f32.
device::Candidate propose_steps(const kernel::Recurrence& problem, int threads);

}  // namespace ferrule::cpu
