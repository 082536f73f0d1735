#pragma once

#include <string>
#include <vector>

#include "backends/cuda/codegen/source.hpp"

namespace ferrule::cuda {

/// Halves in a run: the 16 bytes that one copy moves, and half of what one tensor-core step multiplies.
inline constexpr int run_lanes = 8;

/// The width of the runs that the store hook of a tile with so many columns gets.
int lanes_out(int columns);

/// The columns for one layer of a chain, which takes all its channels in one tile.
int chain_columns(const kernel::Chain& chain, std::size_t layer);

/// The free choices of the tensor-core template. kernels/ring.cuh explains the terms.
struct Tiling {
    /// Whether the input is a patch with its halo, or gathered rows.
    bool halo = false;
    int columns = 64;
    int teams = 1;
    int team_groups = 1;
    int own_slabs = 1;
    int chunk_runs = 8;
    int parts = 1;
    /// Blocks that share a multiprocessor.
    int blocks_at_once = 1;
    int loaders = 128;

    int slabs() const { return team_groups * own_slabs; }
    int threads() const { return (teams * team_groups * 128) + loaders; }
    /// The sums that one thread holds.
    int sums() const { return own_slabs * columns / 2; }
    int registers() const;

    /// The runs of one input point that lie side by side in shared memory.
    int row_runs() const;
};

std::string to_string(const Tiling& tiling);

/// Where the pixels of a halo tile lie, in runs. kernels/halo_tile.cuh explains the terms.
struct Halo {
    std::int64_t slabs_across = 1;
    std::int64_t tiles_down = 1;
    std::int64_t tiles_across = 1;
    std::int64_t height = 0;
    std::int64_t width = 0;
    std::int64_t line_pitch = 0;
    std::int64_t plane_pitch = 0;
};

/// All that follows from a tiling for one problem on one chip.
struct Geometry {
    Tiling tiling;
    Halo halo{};
    std::int64_t tiles = 0;
    std::int64_t column_sets = 0;
    std::int64_t lanes = 0;
    /// In each part.
    std::int64_t chunks = 0;
    /// Tensor-core steps in a chunk.
    std::int64_t steps = 0;
    /// Input points in a tile.
    std::int64_t points = 0;
    std::int64_t stages = 0;
    bool resident = false;
    /// Of one stage, and of the whole block.
    std::int64_t input_bytes = 0;
    std::int64_t partial_bytes = 0;
    std::int64_t chain_bytes = 0;
    /// The registers of a thread that hold sums and operands, at their peak.
    int tile_registers = 0;
    std::int64_t shared_bytes = 0;
    std::int64_t blocks = 0;

    std::int64_t weight_bytes() const { return steps * 2 * tiling.columns * 16; }
    std::int64_t all_runs() const { return tiling.parts * chunks * tiling.chunk_runs; }
};

bool can_use_halo(const kernel::Contraction& problem);

/// Nothing if the tiling does not fit the chain, which may be one contraction, or the chip.
std::optional<Geometry> lay_out(const kernel::Chain& chain, const Tiling& tiling, const Chip& chip);

}  // namespace ferrule::cuda
