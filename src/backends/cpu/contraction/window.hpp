#pragma once

#include <optional>
#include <vector>

#include "backends/cpu/contraction/kernels.hpp"
#include "backends/cpu/contraction/prefetcher.hpp"
#include "backends/cpu/contraction/tile.hpp"
#include "kernel/contraction.hpp"

namespace ferrule::cpu {

/// The rows and columns of the input that a tile of the output reads, padding included.
Tile reach_of(const Tile& output, const kernel::SpatialAxis& down, const kernel::SpatialAxis& across);

/// A thread's copy of a tile of the input: what some load hooks give, side by side, with zeros for padding.
class Window {
public:
    Window(std::span<const kernel::Kernel> hooks, std::int64_t groups, const Tile& largest, ScratchPlan& plan,
           DType type = f32);

    /// In floats, whatever the type.
    std::int64_t row_stride() const { return row_stride_; }
    std::int64_t pixel_stride() const { return pixel_stride_; }

    void start(const Thread& thread) const;
    const float* fill(const Thread& thread, const Tile& tile) const;
    /// What the last `fill` gave.
    const float* values(const Thread& thread) const { return copy_.in(thread.scratch); }

private:
    void pad(float* copy, const Tile& tile, const Tile& inside) const;

    LiveTiles live_;
    std::int64_t element_bytes_;
    std::int64_t pixel_stride_;
    std::int64_t row_stride_;
    Local<float> copy_;
    std::vector<TileHook> hooks_;
    std::vector<Shape> extents_;
};

/// One load hook, read in place if it is a view and through a window otherwise.
class Source {
public:
    Source(const kernel::Kernel& hook, const Tile& largest, ScratchPlan& plan);

    std::int64_t channels() const { return extents_.back(); }

    void start(const Thread& thread) const;
    /// The tile's corner is at (0, 0) of the image.
    Image open(const Thread& thread, const Tile& tile) const;
    /// Adds what `open` and a reader of the image will touch, if that is known.
    void foresee(const Thread& thread, const Tile& tile, Prefetcher& prefetcher) const;

private:
    Shape extents_;
    LiveTiles live_;
    std::optional<kernel::View> view_;
    std::optional<Window> window_;
};

}  // namespace ferrule::cpu
