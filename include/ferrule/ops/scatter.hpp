#pragma once

#include "ferrule/graph.hpp"

namespace ferrule {

// Each of these gives a copy of `x` with `updates` written into it. Indices are integers of any type. A negative one
// counts from the end, and the update for one that is still out of range is dropped. Updates that meet in one element
// are combined in a fixed order, so every run gives the same bits.

/// What an update does to its element. All but `replace` need numbers.
enum class Combine : std::uint8_t {
    replace,  ///< The last update in row-major order wins.
    add,
    mul,
    min,
    max,
};

/// Writes where `take(x, indices, axis)` reads. The updates are broadcast to the shape of that.
FERRULE_API Value scatter(const Value& x, const Value& indices, const Value& updates, int axis = 0,
                          Combine combine = Combine::replace);
/// Writes where `take_along_axis(x, indices, axis)` reads. The updates are broadcast to the shape of the indices.
FERRULE_API Value scatter_along_axis(const Value& x, const Value& indices, const Value& updates, int axis,
                                     Combine combine = Combine::replace);
/// Writes where `gather_nd(x, indices)` reads. The updates are broadcast to the shape of that.
FERRULE_API Value scatter_nd(const Value& x, const Value& indices, const Value& updates,
                             Combine combine = Combine::replace);

}  // namespace ferrule
