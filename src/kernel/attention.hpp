#pragma once

#include "kernel/contraction.hpp"

namespace ferrule::kernel {

/// Two stacks of matrix products with work on whole rows between them, such as a scale, a mask and a softmax. The
/// matrices in the middle, which grow with the square of a sequence, are never stored.
///
/// Both products have the same groups and rows, and all hooks share one numbering of buffers.
struct Attention {
    /// Queries times keys. Its store hook only gives the sum.
    Contraction scores;
    /// A hook over (group, row, key), whose reductions run along the keys. It takes a score, and gives that key's
    /// share. That is 0 for the keys that are not live.
    Kernel shares;
    /// Shares times values. It has no load hooks.
    Contraction mixture;
};

/// The buffers that any of its hooks touch.
std::vector<SlotUse> slots_used(const Attention& problem);

/// A few words for people, such as "attention 197x64x197x64 in 12 groups".
std::string summarize(const Attention& problem);
/// The whole problem as text. It serves as a cache key.
std::string to_string(const Attention& problem);

}  // namespace ferrule::kernel
