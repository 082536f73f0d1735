#pragma once

#include <optional>

#include "backends/cpu/contraction/kernels.hpp"
#include "backends/cpu/contraction/prefetcher.hpp"
#include "backends/cpu/contraction/tile.hpp"
#include "kernel/contraction.hpp"

namespace ferrule::cpu {

/// A store hook that vector loops can do while the sums are in registers.
struct FusedStore {
    kernel::Epilogue epilogue;
    /// What negative values are then scaled by: a constant, or a load.
    std::optional<float> slope;
    std::optional<kernel::View> slopes;
};

/// A guess at the cycles that storing one output takes.
double store_cycles(const kernel::Contraction& problem);

/// Takes a planar problem's sums through its store hook, a tile at a time. What a hook gives in place of storing, as
/// in a chain, is left where its sums were.
class Output {
public:
    Output(const kernel::Contraction& problem, const Tile& largest, ScratchPlan& plan);

    /// Those of every destination.
    std::int64_t row_stride() const { return row_stride_; }
    std::int64_t pixel_stride() const { return pixel_stride_; }

    void start(const Thread& thread) const;
    /// The part of a tile that this run needs, which may be empty.
    Tile needed(const Thread& thread, const Tile& tile) const { return live_.clip(thread, tile); }
    /// Adds the memory that the destination will touch, if that is known.
    void foresee(const Thread& thread, const Tile& tile, Prefetcher& prefetcher) const;
    /// Where the tile's sums are to be written, in whole vectors.
    Destination open(const Thread& thread, const Tile& tile) const;
    /// Runs whatever part of the hook the destination did not do.
    void close(const Thread& thread, const Tile& tile) const;

private:
    float* sums_of(const Thread& thread, const Tile& tile) const;

    LiveTiles live_;
    std::optional<FusedStore> fused_;
    std::optional<TileHook> hook_;
    /// The hook finds its sums in one of these two. Its own destination is the better: the products' arithmetic then
    /// hides the wait for that memory.
    std::optional<kernel::View> in_place_;
    Local<float> sums_;
    std::int64_t pixel_stride_;
    std::int64_t row_stride_;
};

}  // namespace ferrule::cpu
