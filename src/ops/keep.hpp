#pragma once

#include "ferrule/ops/reduction.hpp"

namespace ferrule::ops {

/// For a reduction whose result is broadcast against its operand.
inline constexpr ReduceOptions keep{.keep_dims = true};

}  // namespace ferrule::ops
