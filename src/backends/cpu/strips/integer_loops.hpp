#pragma once

#include "backends/cpu/strips/loops.hpp"

namespace ferrule::cpu {

/// The loops on integers that have a vector form. Each gives null for the others.
MapLoop integer_map_loop(Op op, DType type);
MapLoop integer_convert_loop(DType from, DType to);

}  // namespace ferrule::cpu
