// Multiplies one chunk with Hopper's warpgroup instructions, which read both operands straight from shared memory.
// `wgmma` itself is generated, because its operand list depends on the tile's width.

struct Multiplier {
    // The multiplications of a chunk may still run when `multiply` returns.
    static constexpr bool kIsAsynchronous = true;

    static void multiply(Sums<kColumns>& sums, uint input, uint weights, uint first_slab) {
        const uint64_t weights_descriptor = descriptor(1, 128, kColumns * 16);
        const uint left = field(input + Tile::operand_offset(first_slab, 0, 0));
        fence_async();
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (uint step = 0; step < kSteps; ++step) {
#pragma unroll
            for (uint slab = 0; slab < kOwnSlabs; ++slab) {
                wgmma(sums[slab], at(input_descriptor(step), left + Tile::operand_offset(slab, 0, 2 * step) / 16),
                      at(weights_descriptor, field(weights) + 2 * step * kColumns));
            }
        }
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
    }

    template <int Depth, int Columns>
    static void multiply_operand(Sums<Columns>& sums, const Operand<Depth>& left, uint weights) {
        pin(sums);
        asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
        for (uint step = 0; step < Depth / 16; ++step) {
#pragma unroll
            for (uint slab = 0; slab < kOwnSlabs; ++slab) {
                wgmma(sums[slab], &left[slab][4 * step],
                      at(descriptor(1, 128, Columns * 16), field(weights) + 2 * step * Columns));
            }
        }
        asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
        wait_for_all(sums);
    }

    static void wait_for_previous_chunk() { asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory"); }

    template <class Array>
    static void wait_for_all(Array& sums) {
        asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
        pin(sums);
    }

    // Keeps the compiler from moving a use of the sums across an instruction that it does not know to touch them.
    template <class Array>
    static void pin(Array& sums) {
#pragma unroll
        for (auto& slab : sums) {
#pragma unroll
            for (float& sum : slab) asm volatile("" : "+f"(sum)::"memory");
        }
    }

private:
    // An operand's layout: its swizzle, the bytes between sets of 8 rows, and those between the two runs of a step.
    static constexpr uint64_t descriptor(uint row_runs, uint eight_rows_pitch, uint run_pitch) {
        const uint64_t swizzle = row_runs == 8 ? 1 : row_runs == 4 ? 2 : row_runs == 2 ? 3 : 0;
        return swizzle << 62 | uint64_t(eight_rows_pitch / 16) << 32 | run_pitch / 16 << 16;
    }

    static constexpr uint64_t input_descriptor(uint step) {
        return descriptor(kRowRuns, Tile::kEightRowsPitch,
                          Tile::operand_offset(0, 0, 2 * step + 1) - Tile::operand_offset(0, 0, 2 * step));
    }

    // In a cluster the upper bits of an address name the block, and a descriptor has no room for them.
    static uint field(uint address) { return address / 16 % (1 << 14); }

    // The address never carries, so the upper half stays a constant.
    static uint64_t at(uint64_t descriptor, uint address) {
        return descriptor >> 32 << 32 | (uint(descriptor) + address);
    }
};
