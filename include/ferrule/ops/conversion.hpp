#pragma once

#include <cstdint>

#include "ferrule/graph.hpp"

namespace ferrule {

/// Which power of two a value between two becomes.
enum class PowerRounding : std::uint8_t {
    up,
    down,
    nearest,  ///< Ties go up.
};

/// How values become floats of 8 bits.
struct CastOptions {
    /// Whether a magnitude out of range, infinity too, becomes the nearest finite one, or else infinity or NaN.
    bool saturate = true;
    /// For f8e8m0, which also drops the sign. The other floats round to nearest, with ties to even.
    PowerRounding rounding = PowerRounding::up;
};

/// Converts each element. Float to integer drops the fraction and saturates, with NaN as 0; integer to integer wraps
/// around; anything but 0 becomes true. An integer of 4 or 2 bits is made by way of i32, and f4e2m1 always saturates,
/// with NaN as 0.
FERRULE_API Value cast(const Value& x, DType dtype, const CastOptions& options = {});

/// The bits of each element as another type of the same `bit_width`. A NaN stays one, but may lose its payload.
FERRULE_API Value bit_cast(const Value& x, DType dtype);

/// The elements of a type of 4 or 2 bits that lie packed, the first lowest, in the u8 elements of `bytes`. The last
/// axis becomes two or four times as long. A large constant stays packed on the device.
FERRULE_API Value unpack(const Value& bytes, DType dtype);
/// The inverse of `unpack`. A last byte that is not full is filled with zeros.
FERRULE_API Value pack(const Value& x);

}  // namespace ferrule
