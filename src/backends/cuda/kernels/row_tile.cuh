// The left operand as a plain matrix: a tile is `kTileRows` consecutive points of the output, and the load hook gathers
// each tap for each of them. It serves every contraction.
//
// Shared memory holds a plane for each 8 runs, as [plane][row][run] in units of 16 bytes.

struct Tile {
    static constexpr int kPoints = kSlabs * 64;

    Index first_row;

    explicit Tile(uint number) : first_row(Index(number) * kPoints) {}

    Point corner() const { return {first_row}; }

    Point input_point(uint point) const { return {first_row + Index(point)}; }

    static constexpr uint offset(uint point, uint run) { return run / 8 * kPoints * 128 + point * 128 + run % 8 * 16; }

    // Where the tensor cores find run number `run` of a chunk for one row of a slab.
    static constexpr uint operand_offset(uint slab, uint row, uint run) { return offset(slab * 64 + row, run); }

    static constexpr uint kEightRowsPitch = 1024;

    // Gives false for a row past the end, and then some point that exists.
    bool output_point(uint slab, uint row, Point& point) const {
        const Index wanted = first_row + Index(slab * 64 + row);
        point = {kRows % kPoints == 0 ? wanted : min(wanted, Index(kRows - 1))};
        return kRows % kPoints == 0 || wanted < kRows;
    }
};
