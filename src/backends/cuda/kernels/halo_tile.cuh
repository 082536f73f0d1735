// The left operand of a 2-D convolution as a patch of the image with its halo. Each input pixel is loaded once, and a
// tap is only another start address. A slab is a square of 8 x 8 output pixels, and a tile `kSlabsAcross` of those wide.
//
// Shared memory holds one plane for each run of channels, [run][y][x] in units of 16 bytes, so 8 neighbouring pixels
// are the 128 contiguous bytes that the tensor cores read at once. With a stride, each line is sorted by x % stride to
// keep that true. The chunk's runs are multiplied in the order of their addresses: by plane, tap's line, tap's place.

struct Tile {
    static constexpr int kPoints = kHaloHeight * kHaloWidth;
    static constexpr int kPhaseWidth = kLinePitch / kStrideX;
    static constexpr int kTaps = kWindowHeight * kWindowWidth;

    Index batch, top, left;

    explicit Tile(uint number)
        : batch(number / (kTilesDown * kTilesAcross)),
          top(number / kTilesAcross % kTilesDown * (kSlabs / kSlabsAcross * 8)),
          left(number % kTilesAcross * (kSlabsAcross * 8)) {}

    Point input_point(uint point) const {
        return {batch, top * kStrideY + Index(point / kHaloWidth), left * kStrideX + Index(point % kHaloWidth)};
    }

    static constexpr uint offset(uint point, uint run) {
        const uint x = point % kHaloWidth;
        return (run * kPlanePitch + point / kHaloWidth * kLinePitch + x % kStrideX * kPhaseWidth + x / kStrideX) * 16;
    }

    // An odd count of runs is made even by taking the last twice. The weights for the repeat are zero.
    static constexpr uint tap_offset(uint run) {
        constexpr uint phase_taps = (kWindowWidth + kStrideX - 1) / kStrideX;
        if (run == kChunkRuns * kTaps) --run;
        const uint place = run % kWindowWidth;
        return run / kTaps * kPlanePitch + run % kTaps / kWindowWidth * kDilationY * kLinePitch +
               place / phase_taps * kPhaseWidth + place % phase_taps * kDilationX;
    }

    static constexpr uint operand_offset(uint slab, uint row, uint run) {
        return ((slab / kSlabsAcross * 8 + row / 8) * kStrideY * kLinePitch + slab % kSlabsAcross * 8 + row % 8 + tap_offset(run)) * 16;
    }

    // A wgmma descriptor, less its address: the distance between lines of pixels, and between the step's two runs.
    static constexpr uint64_t descriptor(uint step) {
        return uint64_t(kStrideY * kLinePitch) << 32 | (tap_offset(2 * step + 1) - tap_offset(2 * step)) << 16;
    }

    bool output_point(uint slab, uint row, Point& point) const {
        const Index y = top + Index(slab / kSlabsAcross * 8 + row / 8);
        const Index x = left + Index(slab % kSlabsAcross * 8 + row % 8);
        point = {batch, min(y, Index(kOutputHeight - 1)), min(x, Index(kOutputWidth - 1))};
        return y < kOutputHeight && x < kOutputWidth;
    }
};
