#pragma once

#include <array>

#include "backends/cpu/contraction/tile.hpp"

namespace ferrule::cpu {

/// Brings a few tiles into the second-level cache, some lines at a time, between pieces of arithmetic.
class Prefetcher {
public:
    /// Ignores a tile whose rows are not runs in memory, and any past the first few.
    void add(const Thread& thread, const kernel::View& view, const Tile& tile);
    /// The cache lines of all tiles.
    std::int64_t lines() const { return lines_; }
    void fetch(std::int64_t lines);

private:
    /// In bytes.
    struct Rows {
        const char* start;
        std::int64_t length;
        std::int64_t stride;
        std::int64_t count;
    };

    std::array<Rows, 4> tiles_{};
    std::size_t added_ = 0;
    std::size_t done_ = 0;
    std::int64_t lines_ = 0;
    /// How far the present row has been fetched.
    std::int64_t position_ = 0;
};

}  // namespace ferrule::cpu
