// The multiplying warps, and the kernel's entry.

struct Team {
    const Buffers& b;
    Share share;
    uint number;
    uint first_slab;

    void run() const {
        wait_for_earlier_kernels();
        uint tile = find_tile(b, share, share.first_tile, number);
        const auto tile_at = [&](uint count) { return kBounded ? tile : share.first_tile + count * kLanes; };
        for (uint count = number; tile_at(count) < share.tiles.end; count += kTeams) {
            Epilogue<0> epilogue{b, share, Tile(tile_at(count)), first_slab};
            epilogue.prefetch();
            Sums<kColumns> sums = {};
            multiply(sums, count);
            if (gather_parts(sums)) finish(epilogue, sums);
            tile = find_tile(b, share, tile + kLanes, kTeams - 1);
        }
    }

private:
    // Runs a layer's store hook, and then the rest of the chain.
    template <int Number>
    void finish(Epilogue<Number>& epilogue, Sums<Layer<Number>::kColumns>& sums) const {
        epilogue.finish(sums);
        if constexpr (Number + 1 < kLayers) {
            constexpr int depth = Layer<Number>::kColumns;
            using Next = Layer<Number + 1>;
            Operand<depth> left;
#pragma unroll
            for (uint i = 0; i < kOwnSlabs * depth / 4; ++i) {
                const float* pair = &sums[i / (depth / 4)][i % (depth / 4) * 2];
                left[i / (depth / 4)][i % (depth / 4)] = narrow_pair(Element{}, pair[0], pair[1]);
            }
            Epilogue<Number + 1> next{b, share, epilogue.tile, first_slab};
            next.prefetch();
            Sums<Next::kColumns> next_sums = {};
            Multiplier::multiply_operand<depth, Next::kColumns>(next_sums, left,
                                                                Ring::start() + Ring::kChainAt + Next::kWeightsAt);
            finish(next, next_sums);
        }
    }

    static void signal(Barrier barrier) {
        __syncwarp();
        if (threadIdx.x % 32 == 0) barrier.arrive();
    }

    // `count` is the tile's place among this block's. Teams start in turn, which keeps each from waiting for a stage a
    // whole phase early.
    void multiply(Sums<kColumns>& sums, uint count) const {
        constexpr uint lag = Multiplier::kIsAsynchronous ? 1 : 0;
        if (kTeams > 1 && count > 0) Ring::turn(number).wait((count - 1) / kTeams);
        Multiplier::pin(sums);
        uint position = count * kChunks;
#pragma unroll 1
        for (uint chunk = 0; chunk < kChunks; ++chunk, ++position) {
            Ring::filled(position).wait(Ring::phase(position));
            if (kTeams > 1 && chunk == kChunks - 1) signal(Ring::turn(number + 1));
            Multiplier::multiply(sums, Ring::input(position), Ring::weights(position, chunk), first_slab);
            Multiplier::wait_for_previous_chunk();
            if (chunk >= lag) signal(Ring::emptied(position - lag));
        }
        Multiplier::wait_for_all(sums);
        if (lag > 0) signal(Ring::emptied(position - lag));
    }

    // The blocks of a cluster each have part of one tile's depth. Each warp's sums go to one of the blocks, whose
    // warp of the same number adds them in a fixed order. Gives whether this warp is such a one.
    bool gather_parts(Sums<kColumns>& sums) const {
#if __CUDA_ARCH__ >= 900
        if constexpr (kParts > 1) {
            constexpr uint quads = sizeof(sums) / sizeof(float4);
            const uint warp = threadIdx.x / 32;
            const auto place = [&](uint part, uint quad) {
                return Ring::kPartialsAt +
                       (((warp / kParts * kParts + part) * quads + quad) * 32 + threadIdx.x % 32) * 16;
            };
#pragma unroll
            for (uint quad = 0; quad < quads; ++quad)
                store_remote(warp % kParts, Ring::start() + place(share.part, quad), four(sums, quad));
            cluster_barrier();
            if (warp % kParts != share.part) return false;
#pragma unroll
            for (uint quad = 0; quad < quads; ++quad) {
                float* total = four(sums, quad);
                total[0] = total[1] = total[2] = total[3] = 0;
#pragma unroll
                for (uint part = 0; part < kParts; ++part) {
                    const float4 partial = *reinterpret_cast<const float4*>(shared_memory + place(part, quad));
                    total[0] += partial.x;
                    total[1] += partial.y;
                    total[2] += partial.z;
                    total[3] += partial.w;
                }
            }
        }
#endif
        return true;
    }

    static float* four(Sums<kColumns>& sums, uint quad) {
        return &sums[quad / (kColumns / 8)][quad % (kColumns / 8) * 4];
    }
};

extern "C" __global__ void __launch_bounds__(kTeams* kTeamWarps * 32 + kLoaders, kBlocksAtOnce)
    ferrule_kernel(const __grid_constant__ Buffers b, Parts tiles) {
    let_next_kernel_start();
    if constexpr (kBounded) {
        // An idle block must start no copy. It still waits, as later kernels count on this one having done so.
        const Share share{tiles};
        if (find_tile(b, share, share.first_tile) >= tiles.end) return wait_for_earlier_kernels();
    }
    Ring::initialize();
#if __CUDA_ARCH__ >= 900
    // No block may be written to before it has started.
    if constexpr (kParts > 1) cluster_barrier();
#endif
    __syncthreads();

    // The shuffle shows the compiler that a whole warp takes one branch.
    const uint warpgroup = __shfl_sync(~0U, threadIdx.x / 128, 0);
    if (warpgroup < kTeams * kTeamGroups) {
        Team{b, {tiles}, warpgroup / kTeamGroups, warpgroup % kTeamGroups * kOwnSlabs}.run();
    } else {
        Loader{b, {tiles}, threadIdx.x % kLoaders}.run();
    }
}
