#pragma once

#include "ops/lowering.hpp"

namespace ferrule::ops {

/// A number of steps that each get nodes of their own. Throws Unsupported if it is named, 0 or too large for that.
inline std::int64_t unrolled(const Extent& steps) {
    constexpr std::int64_t most = 4096;
    const std::int64_t count = fixed(steps, "the number of steps");
    require<Unsupported>(count > 0 && count <= most, "1 to {} steps are supported, not {}", most, count);
    return count;
}

}  // namespace ferrule::ops
