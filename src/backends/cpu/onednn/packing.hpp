#pragma once

#include <utility>
#include <vector>

#include "kernel/contraction.hpp"

namespace ferrule::cpu::onednn {

/// One of oneDNN's blocked layouts, over the dimensions (group, out channel, in channel, window...). The first is left
/// out if there is one group, and a matrix product has a window of one tap.
struct BlockedLayout {
    Shape padded_extents;
    /// For one whole block along each dimension.
    Shape strides;
    /// The dimension and extent of each level within a block, outermost first.
    std::vector<std::pair<int, std::int64_t>> blocks;
};

/// A kernel that writes the problem's weights to its packed slot in this layout, with zeros as padding.
kernel::Kernel packing_kernel(const kernel::Contraction& problem, const BlockedLayout& layout);

}  // namespace ferrule::cpu::onednn
