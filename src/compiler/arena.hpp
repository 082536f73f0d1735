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
};

struct Arena {
    /// One for each lifetime, aligned.
    std::vector<std::size_t> offsets;
    std::size_t bytes = 0;
};

/// Places blocks so that no two that are alive together overlap: largest first, each in the lowest gap that fits.
Arena plan_arena(std::span<const Lifetime> blocks);

}  // namespace ferrule::compiler
