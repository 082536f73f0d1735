#pragma once

#include "kernel/contraction.hpp"

namespace ferrule::cpu {

/// The same problem with exactly two spatial axes, so that every hook has the four axes (image, row, column, channel).
/// A matrix product becomes a convolution over one long row. A depthwise problem gets one output for each group.
kernel::Contraction as_planar(kernel::Contraction problem);

inline bool is_depthwise(const kernel::Contraction& problem) {
    return problem.groups > 1 && problem.in_channels == 1 && problem.out_channels == 1;
}

/// The groups that are worked on one at a time. Those of a depthwise problem lie side by side in a vector instead.
inline std::int64_t separate_groups(const kernel::Contraction& problem) {
    return is_depthwise(problem) ? 1 : problem.groups;
}

/// A hook with one axis cut in two: a group, which comes first of all, and a place within it.
/// Indices that divide by the group's size, as those of attention heads do, become linear again.
kernel::Kernel with_group_axis(const kernel::Kernel& hook, int axis, std::int64_t groups);

/// The same problem with each `count` neighbouring pixels of an output row as one pixel with all their channels. The
/// window widens to cover them all, and is 0 where one does not reach. That fills vectors when channels are few.
/// The problem has one group, and no dilation along its rows.
kernel::Contraction with_joined_pixels(const kernel::Contraction& problem, std::int64_t count);

}  // namespace ferrule::cpu
