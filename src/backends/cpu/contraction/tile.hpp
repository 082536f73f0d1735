#pragma once

#include <span>

#include "backends/cpu/strips/live.hpp"
#include "backends/cpu/strips/routine.hpp"
#include "kernel/patterns.hpp"

namespace ferrule::cpu {

/// A block of one image of a planar problem's input or output.
struct Tile {
    std::int64_t image = 0;
    std::int64_t row = 0;
    std::int64_t column = 0;
    std::int64_t channel = 0;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::int64_t channels = 0;

    bool is_empty() const { return rows <= 0 || columns <= 0 || channels <= 0; }
    /// The part that lies in a hook's space.
    Tile clipped(const Shape& extents) const;
    /// The same pixels with other channels.
    Tile with_channels(std::int64_t first, std::int64_t count) const {
        return {image, row, column, first, rows, columns, count};
    }
    /// Where it starts in a view.
    std::int64_t offset_in(const kernel::View& view) const;

    friend bool operator==(const Tile&, const Tile&) = default;
};

/// Hands out places in each thread's scratch memory while an executable is built.
class ScratchPlan {
public:
    std::size_t reserve(std::size_t bytes);
    std::size_t bytes() const { return bytes_; }

private:
    std::size_t bytes_ = 0;
};

/// An array in each thread's scratch memory.
template <class T>
class Local {
public:
    Local() = default;
    Local(ScratchPlan& plan, std::size_t count) : offset_(plan.reserve(count * sizeof(T))) {}

    T* in(std::byte* scratch) const { return reinterpret_cast<T*>(scratch + offset_); }

private:
    std::size_t offset_ = 0;
};

/// What one thread works with in one run.
struct Thread {
    std::span<std::byte* const> buffers;
    std::byte* scratch;

    float* floats(int slot) const { return reinterpret_cast<float*>(buffers[slot]); }
};

/// Cuts tiles down to where a hook is live.
class LiveTiles {
public:
    LiveTiles(const kernel::Kernel& hook, const Tile& largest)
        : region_(hook.live, hook.extents, {1, largest.rows, largest.columns, largest.channels}) {}

    /// The tile has no columns if none of it is live. It keeps its channels, which loops take in whole vectors.
    Tile clip(const Thread& thread, Tile tile) const;

private:
    LiveRegion region_;
};

/// How a thread's copy of a tile lies in memory. Its channels are side by side.
struct TileLayout {
    Tile largest;
    std::int64_t row_stride;
    std::int64_t pixel_stride;
    /// Of its elements, which the strides count.
    DType type = f32;
};

class Frame;
struct Box;

/// A routine with a frame in each thread's scratch memory.
class LocalRoutine {
public:
    LocalRoutine(Routine routine, ScratchPlan& plan);

    /// Each thread calls this once in a run, before any box.
    void start(const Thread& thread) const;
    /// See `Frame::cover`.
    void cover(const Thread& thread, const Box& box, void* tile) const;

private:
    Routine routine_;
    Local<std::byte> memory_;
    Local<Frame> frame_;
};

/// Runs a hook over one tile at a time: a load hook fills a thread's copy of the tile, and a store hook empties it.
class TileHook {
public:
    /// No tile crosses from one of `groups` groups of channels into the next.
    TileHook(const kernel::Kernel& hook, std::int64_t groups, const TileLayout& layout, ScratchPlan& plan);

    void start(const Thread& thread) const { routine_.start(thread); }
    void run(const Thread& thread, const Tile& tile, void* copy) const;

private:
    std::int64_t group_channels_;
    LocalRoutine routine_;
};

/// What a load hook reads, if vector loops can read that in place.
std::optional<kernel::View> match_pixels(const kernel::Kernel& hook);

/// A guess at the cycles that a `TileHook` spends on each element.
double cycles_per_element(const kernel::Kernel& hook, std::int64_t groups);

}  // namespace ferrule::cpu
