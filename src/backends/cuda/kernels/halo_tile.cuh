// The left operand of a 2-D convolution as a patch of the image with its halo. Each input pixel is loaded once, and a
// tap is only another start address. A slab is a square of 8 x 8 output pixels, and a tile `kSlabsAcross` of those
// wide.
//
// Shared memory holds a plane for each `kRowRuns` runs of channels, as [plane][y][x][run] in units of 16 bytes, so the
// tensor cores see 8 neighbouring pixels as 8 rows. With a stride, each line is sorted by x % stride to keep that true.
// A chunk's runs are multiplied in the order of their addresses: by plane, tap's line, tap's place and run.

struct Tile {
    static constexpr int kPoints = kHaloHeight * kHaloWidth;
    static constexpr int kPhaseWidth = kLinePitch / kStrideX;
    static constexpr int kTaps = kWindowHeight * kWindowWidth;

    Index batch, top, left;

    explicit Tile(uint number)
        : batch(number / (kTilesDown * kTilesAcross)),
          top(number / kTilesAcross % kTilesDown * (kSlabs / kSlabsAcross * 8)),
          left(number % kTilesAcross * (kSlabsAcross * 8)) {}

    Point corner() const { return {batch, top, left}; }

    Point input_point(uint point) const {
        return {batch, top * kStrideY + Index(point / kHaloWidth), left * kStrideX + Index(point % kHaloWidth)};
    }

    static constexpr uint offset(uint point, uint run) {
        const uint x = point % kHaloWidth;
        const uint pixel = point / kHaloWidth * kLinePitch + x % kStrideX * kPhaseWidth + x / kStrideX;
        return (run / kRowRuns * kPlanePitch + pixel * kRowRuns + run % kRowRuns) * 16;
    }

    // An odd count of runs is made even by taking the last twice. The weights for the repeat are zero.
    static constexpr uint tap_offset(uint run) {
        constexpr uint phase_taps = (kWindowWidth + kStrideX - 1) / kStrideX;
        if (run == kChunkRuns * kTaps) --run;
        const uint tap = run / kRowRuns % kTaps;
        const uint place = tap % kWindowWidth;
        const uint pixel = tap / kWindowWidth * kDilationY * kLinePitch + place / phase_taps * kPhaseWidth +
                           place % phase_taps * kDilationX;
        return run / (kRowRuns * kTaps) * kPlanePitch + pixel * kRowRuns + run % kRowRuns;
    }

    static constexpr uint operand_offset(uint slab, uint row, uint run) {
        const uint pixel =
            (slab / kSlabsAcross * 8 + row / 8) * kStrideY * kLinePitch + slab % kSlabsAcross * 8 + row % 8;
        return (pixel * kRowRuns + tap_offset(run)) * 16;
    }

    static constexpr uint kEightRowsPitch = kStrideY * kLinePitch * kRowRuns * 16;

    bool output_point(uint slab, uint row, Point& point) const {
        const Index y = top + Index(slab / kSlabsAcross * 8 + row / 8);
        const Index x = left + Index(slab % kSlabsAcross * 8 + row % 8);
        point = {batch, min(y, Index(kOutputHeight - 1)), min(x, Index(kOutputWidth - 1))};
        return y < kOutputHeight && x < kOutputWidth;
    }
};
