#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "ferrule/shape.hpp"

namespace ferrule::reference {

/// For each coordinate along one axis, what it adds to an element's position in another array.
using Offsets = std::vector<std::int64_t>;

/// The offset, and the position, of an element that the other array lacks.
inline constexpr std::int64_t outside = -1;

/// `first`, `first + step`, ...
inline Offsets progression(std::int64_t count, std::int64_t step, std::int64_t first = 0) {
    Offsets offsets(count);
    for (std::int64_t i = 0; i < count; ++i) offsets[i] = first + (i * step);
    return offsets;
}

/// Calls `visit(position)` for each combination of coordinates, in row-major order.
template <class Visit>
void for_each_position(std::span<const Offsets> axes, Visit&& visit, std::int64_t base = 0) {
    if (axes.empty()) {
        visit(base);
        return;
    }
    for (const std::int64_t offset : axes[0]) {
        const std::int64_t position = base == outside || offset == outside ? outside : base + offset;
        if (axes.size() == 1) {
            visit(position);
        } else {
            for_each_position(axes.subspan(1), visit, position);
        }
    }
}

}  // namespace ferrule::reference
