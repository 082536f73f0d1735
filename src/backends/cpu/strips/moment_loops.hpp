#pragma once

#include <array>
#include <cstdint>

#include "ferrule/dtype.hpp"

namespace ferrule::cpu {

/// Floats, each less one number.
struct ShiftedVector {
    const void* elements;
    double shift;
};

/// Σa, Σb, Σa², Σab and Σb².
using MomentSums = std::array<double, 5>;
using MomentLoop = MomentSums (*)(std::int64_t count, ShiftedVector a, ShiftedVector b);

/// Each type is f32 or f64.
MomentLoop moment_loop(DType a, DType b);

}  // namespace ferrule::cpu
