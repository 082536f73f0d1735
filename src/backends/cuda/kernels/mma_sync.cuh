// Multiplies one chunk with the warp-level instructions of Ampere and later. Each warp takes 16 rows of a slab, so the
// sums end up in the same threads as with Hopper's warpgroup instructions.

struct Multiplier {
    static constexpr bool kIsAsynchronous = false;

    static void multiply(Sums<kColumns>& sums, uint input, uint weights, uint first_slab) {
        const uint lane = threadIdx.x % 32;
        const uint row = threadIdx.x / 32 % 4 * 16 + lane % 16;
#pragma unroll(kSteps <= 18 ? kSteps : 2)
        for (uint step = 0; step < kSteps; ++step) {
            uint left[kOwnSlabs][4];
#pragma unroll
            for (uint slab = 0; slab < kOwnSlabs; ++slab) {
                const uint low = Tile::operand_offset(first_slab + slab, row, 2 * step);
                const uint high = Tile::operand_offset(first_slab + slab, row, 2 * step + 1);
                load_matrices(left[slab], input + swizzled(lane < 16 ? low : high));
            }
            multiply_step<kColumns>(sums, left, 0, weights + 2 * step * kColumns * 16);
        }
    }

    template <int Depth, int Columns>
    static void multiply_operand(Sums<Columns>& sums, const Operand<Depth>& left, uint weights) {
#pragma unroll
        for (uint step = 0; step < Depth / 16; ++step)
            multiply_step<Columns>(sums, left, 4 * step, weights + 2 * step * Columns * 16);
    }

    static void wait_for_previous_chunk() {}
    static void wait_for_all(Sums<kColumns>& /*sums*/) {}
    static void pin(Sums<kColumns>& /*sums*/) {}

private:
    // Multiplies the four words of each slab from `first` on.
    template <int Columns, class Left>
    static void multiply_step(Sums<Columns>& sums, const Left& left, uint first, uint weights) {
        const uint lane = threadIdx.x % 32;
#pragma unroll
        for (uint column = 0; column < Columns; column += 8) {
            uint right[2];
            asm volatile("ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%0, %1}, [%2];"
                         : "=r"(right[0]), "=r"(right[1])
                         : "r"(weights + (lane / 8 % 2 * Columns + column + lane % 8) * 16));
#pragma unroll
            for (uint slab = 0; slab < kOwnSlabs; ++slab) mma(&sums[slab][column / 2], &left[slab][first], right);
        }
    }
};
