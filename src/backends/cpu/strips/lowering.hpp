#pragma once

#include "backends/cpu/strips/routine.hpp"

namespace ferrule::cpu {

/// Fills in the passes and results of a routine whose strip is known.
void lower(const kernel::Kernel& kernel, kernel::AxisSet argument_axes, Routine& routine);

}  // namespace ferrule::cpu
