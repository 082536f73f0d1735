#pragma once

#include <functional>
#include <limits>
#include <vector>

#include "backends/cpu/contraction/kernels.hpp"
#include "backends/cpu/contraction/tile.hpp"
#include "kernel/contraction.hpp"

namespace ferrule::cpu {

/// What cost models take a core's second-level cache to hold, and the floats that come from beyond it in a cycle.
inline constexpr double cache_floats = 128 * 1024;
inline constexpr double far_floats_per_cycle = 4;

/// How a planar problem's output is cut into tiles, each of which is one task. Tiles that differ only in their channels
/// are neighbours, so that a thread can use its input again.
struct Blocking {
    Blocking() = default;
    Blocking(const kernel::Contraction& problem, int vectors, DType factors = f32);
    /// Tiles of this size with all of a group's channels, and the best panel for them. `cycles` is for one tile.
    static Blocking with_all_channels(const kernel::Contraction& problem, std::int64_t rows, std::int64_t columns);

    std::int64_t images = 1;
    std::int64_t groups = 1;
    /// All of one group's output for one image.
    Tile whole;
    Tile largest;
    /// The vectors and the floats across a panel of weights.
    int panel_vectors = 1;
    std::int64_t panel_width = 1;
    /// What the product loops multiply.
    DType factor_type = f32;
    /// The cost model's guess for the whole problem.
    double cycles = std::numeric_limits<double>::infinity();

    /// In each group.
    std::int64_t panels() const;
    std::int64_t tasks() const;
    Tile tile(std::int64_t task) const;
    std::int64_t group_of(const Tile& tile) const { return tile.channel / whole.channels; }
    /// Where a tile's channels start among those of all groups' panels.
    std::int64_t packed_channel(const Tile& tile) const {
        return (group_of(tile) * panels() * panel_width) + (tile.channel % whole.channels);
    }
    /// The cycles that products take for `pixels` by `channels` sums of `terms` terms.
    double product_cycles(std::int64_t pixels, std::int64_t channels, std::int64_t terms) const;

    /// Sets `largest` and `cycles` to the best by `cost`, which gives the cycles of one tile. Tiles are made of squares
    /// of `side` pixels a side.
    void choose(int threads, std::int64_t side, const std::function<double(const Tile&)>& cost);
};

/// The product loops for a blocking's panels, of which the last may be narrower.
class PanelLoops {
public:
    explicit PanelLoops(const Blocking& blocking);

    /// For the next panel, when this many channels are left.
    ProductLoop with_left(std::int64_t channels) const {
        return loops_[channels >= width_ ? loops_.size() - 1 : (channels - 1) * loops_.size() / width_];
    }

private:
    std::int64_t width_;
    /// By the number of vectors, less one.
    std::vector<ProductLoop> loops_;
};

}  // namespace ferrule::cpu
