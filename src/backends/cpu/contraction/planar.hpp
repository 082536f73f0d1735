#pragma once

#include "kernel/contraction.hpp"

namespace ferrule::cpu {

/// The same problem with exactly two spatial axes, so that every hook has the four axes (image, row, column, channel).
/// A matrix product becomes a convolution over one long row. A depthwise problem gets one output for each group.
kernel::Contraction as_planar(kernel::Contraction problem);

inline bool is_depthwise(const kernel::Contraction& problem) {
    return problem.groups > 1 && problem.in_channels == 1 && problem.out_channels == 1;
}

}  // namespace ferrule::cpu
