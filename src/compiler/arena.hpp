#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace ferrule::compiler {

/// Memory that is in use from step `first` to step `last`, both included.
struct Lifetime {
    std::size_t bytes = 0;
    std::size_t first = 0;
    std::size_t last = 0;
    /// True if it is placed after all others, so that it moves none of them.
    bool is_filler = false;
};

struct Arena {
    /// One for each lifetime, aligned.
    std::vector<std::size_t> offsets;
    std::size_t bytes = 0;
};

/// Places blocks so that no two that are alive together overlap: largest first, each in the lowest gap that fits.
Arena plan_arena(std::span<const Lifetime> blocks);

/// The bytes of the largest gap below `limit` at each step. Fillers of a step that take no more, each rounded up to
/// the alignment, end below `limit` too.
std::vector<std::size_t> largest_gaps(std::span<const Lifetime> blocks, const Arena& arena, std::size_t steps,
                                      std::size_t limit);

}  // namespace ferrule::compiler
