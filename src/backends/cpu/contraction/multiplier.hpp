#pragma once

#include <vector>

#include "backends/cpu/contraction/blocking.hpp"

namespace ferrule::cpu {

/// Makes the sums of a planar problem, a tile at a time, from inputs and packed weights that are at hand.
class Multiplier {
public:
    /// The strides are the input's, in floats.
    Multiplier(const kernel::Contraction& problem, const Blocking& blocking, std::int64_t row_stride,
               std::int64_t pixel_stride, ScratchPlan& plan);

    /// The floats that the weights of one output channel take.
    std::int64_t depth() const { return depth_; }

    /// Each thread calls this once in a run, before any tile.
    void start(const Thread& thread) const;
    /// `weights` are the tile's panels, as [panel][term][channel]. All of a run's destinations have the same strides.
    void run(const Thread& thread, const Tile& tile, const float* input, const float* weights,
             const Destination& destination) const {
        run(thread, tile, input, weights, destination, depth_);
    }
    /// The same with only the first `terms` terms, which is at least 1. Fewer than all need a pointwise problem.
    void run(const Thread& thread, const Tile& tile, const float* input, const float* weights,
             const Destination& destination, std::int64_t terms) const;

private:
    void list_pixels(const Thread& thread, const Tile& tile, const Destination& destination) const;

    std::int64_t panel_width_;
    std::int64_t depth_;
    std::int64_t chunk_depth_;
    /// From one output's inputs to the next one's.
    std::int64_t row_step_;
    std::int64_t pixel_step_;
    std::vector<std::vector<Segment>> chunks_;
    PanelLoops loops_;
    /// The rows and columns of the tile that the offsets are for.
    Local<std::array<std::int64_t, 2>> listed_;
    Local<std::int64_t> input_offsets_;
    Local<std::int64_t> output_offsets_;
    Local<float> carried_;
    std::vector<std::int64_t> carried_offsets_;
};

}  // namespace ferrule::cpu
