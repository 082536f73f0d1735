#pragma once

#include "backends/cpu/contraction/blocking.hpp"
#include "backends/cpu/contraction/window.hpp"

namespace ferrule::cpu {

/// All that a tile of a planar problem's output reads of the input: in place if that can be, else through a window.
class TileInput {
public:
    TileInput(const kernel::Contraction& problem, const Blocking& blocking, ScratchPlan& plan);

    /// A guess at the cycles that an element takes to arrive.
    static double load_cycles(const kernel::Contraction& problem, DType factor_type);

    /// In floats.
    std::int64_t row_stride() const { return view_ ? view_->strides[1] : window_->row_stride(); }
    std::int64_t pixel_stride() const { return view_ ? view_->strides[2] : window_->pixel_stride(); }

    void start(const Thread& thread) const;
    /// Where the tile's first input is. A tile that reads the same as the one before copies nothing.
    const float* open(const Thread& thread, const Tile& tile) const;

private:
    Tile input_of(const Tile& tile) const;

    kernel::SpatialAxis down_;
    kernel::SpatialAxis across_;
    std::int64_t in_channels_;
    std::int64_t out_channels_;
    /// It has one of the two.
    std::optional<kernel::View> view_;
    std::optional<Window> window_;
    Local<Tile> copied_;
};

}  // namespace ferrule::cpu
