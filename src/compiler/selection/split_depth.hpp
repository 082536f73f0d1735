#pragma once

#include "device/backend.hpp"
#include "kernel/contraction.hpp"

// A contraction with few sums, each of many terms, leaves most of a device idle: a filter's gradient has a term for
// every pixel of a batch. Its depth is therefore cut into parts that become groups, and a reduction adds those up.

namespace ferrule::compiler {

/// A longer sum loses precision.
inline constexpr std::int64_t most_depth = 1 << 17;

/// So many runs of input channels, each in so many bands of the window's first axis. The last of each may overhang.
struct DepthSplit {
    std::int64_t runs = 1;
    std::int64_t channels = 1;  ///< in a run
    std::int64_t bands = 1;
    std::int64_t rows = 1;  ///< in a band

    std::int64_t parts() const { return runs * bands; }
};

/// It depends on the shapes and the device alone. Constant weights and bounded problems stay in one part.
DepthSplit choose_depth_split(const kernel::Contraction& problem, const device::Traits& traits);

/// The problem with `parts` neighbouring groups in place of each one, and without a store hook.
kernel::Contraction split_depth(const kernel::Contraction& problem, const DepthSplit& split);

}  // namespace ferrule::compiler
