// Attention on halves, whose scores never leave the registers. Its constants and hooks are generated.
//
// A block takes `kTileRows` queries of one group, and walks the keys a *chunk* at a time. Its warps form a grid: each
// takes 16 of the queries, and `kOwnKeys` keys of every chunk. A *sweep* over the keys gives one of the `kTotals`
// reductions that turn scores into shares, such as a softmax's maximum and sum. A last one multiplies the shares by the
// values. A single chunk is scored once, and several are scored again in each sweep.
//
// With `kStreams`, a softmax over several chunks takes one sweep: a warp keeps its sums relative to the largest score
// that it has seen, and rescales them as that grows. This is the online softmax.

struct Block {
    Place place;
    Memory& memory;
    Queries queries{shared_address(memory.panels)};
    Keys keys{queries.address + Queries::kBytes};
    Values values{keys.address + Keys::kBytes};
    int chunks = count_chunks();
    Scores scores;
    Pair totals[kTotals + 1];
    float mixture[kWidth / 2] = {};

    __forceinline__ void run() {
        queries.fetch(place, place.first_row);
        keys.fetch(place, 0);
        if (kChunks == 1 || kStreams) values.fetch(place, 0);
        queries.finish(place, place.first_row);
        if constexpr (kStreams)
            stream();
        else
            sweep_in_turn();
        store();
    }

    __forceinline__ void sweep_in_turn() {
        if (kChunks == 1) score<true>(0);
#pragma unroll
        for (int sweep = 0; sweep < kTotals; ++sweep) reduce(sweep);
        if (kChunks > 1) values.fetch(place, 0);
#pragma unroll 1
        for (int chunk = 0; chunk < chunks; ++chunk) {
            if (kChunks > 1) score<true>(chunk);
            mix(kTotals);
        }
    }

    __forceinline__ void reduce(int sweep) {
        Pair total{identity(sweep), identity(sweep)};
#pragma unroll 1
        for (int chunk = 0; chunk < chunks; ++chunk) {
            if (kChunks > 1) score<false>(chunk);
            total = absorb(sweep, total);
        }
        totals[sweep] = over_warps(sweep, over_lanes(sweep, total));
    }

    __forceinline__ void stream() {
        Pair most{identity(0), identity(0)};
        Pair sum{};
#pragma unroll 1
        for (int chunk = 0; chunk < chunks; ++chunk) {
            score<true>(chunk);
            rebase(most, over_lanes(0, absorb(0, most)), sum);
            sum = absorb(1, sum);
            mix(1);
        }
        if (kKeyWarps > 1) rebase(most, over_warps(0, most), sum);
        sum = over_warps(1, over_lanes(1, sum));
#pragma unroll
        for (int half = 0; half < 2; ++half) normalize(half, most.at[half], sum.at[half]);
    }

    // Until a row has seen a key, its base is 0, under which the terms of hidden keys are 0 and not NaN.
    __forceinline__ void rebase(Pair& most, Pair larger, Pair& sum) {
#pragma unroll
        for (int half = 0; half < 2; ++half) {
            const float base = totals[0].at[half] = larger.at[half] == identity(0) ? 0 : larger.at[half];
            const float scale = rough_exp(most.at[half] - base);
            sum.at[half] *= scale;
            for_each_of_row(half, [&](float& mixed) { mixed *= scale; });
        }
        most = larger;
    }

    __forceinline__ void normalize(int half, float most, float sum) {
        // The sum of a row that has seen no key is NaN in the hook's own terms.
        const bool is_hidden = most == identity(0);
        float values[3] = {0, most, is_hidden ? most - most : sum};
        const Point row{place.first_row + Place::row_of(2 * half)};
        FactorHook hook;
        hook.fetch(place.b, place.group, row, 0);
        hook.finish(place.b, place.group, row, 0, values);
        // A hook that puts 0 for shares that are NaN must also undo what they have made of the mixture.
        const bool clears = values[0] == 0 && !is_hidden;
        for_each_of_row(half, [&](float& mixed) { mixed = clears ? 0 : mixed * values[0]; });
    }

    template <class Visit>
    __forceinline__ void for_each_of_row(int half, Visit visit) {
#pragma unroll
        for (int i = 0; i < kWidth / 4; ++i) visit(mixture[i / 2 * 4 + half * 2 + i % 2]);
    }

    // Up to the last that is live in this call.
    __forceinline__ int count_chunks() const {
        int count = kChunks;
        while (count > 1 && !has_live_keys(place.b, place.group, {place.first_row}, (count - 1) * kChunkKeys)) --count;
        return count;
    }

    // Scores the chunk that has been fetched, while the next is on its way.
    template <bool WithValues>
    __forceinline__ void score(int chunk) {
        scores.fetch(place, chunk);
        if (kChunks > 1) __syncthreads();
        keys.finish(place, chunk * kChunkKeys);
        if (WithValues) values.finish(place, chunk * kChunkKeys);
        __syncthreads();
        if (kChunks > 1) {
            const int next = chunk + 1 < chunks ? (chunk + 1) * kChunkKeys : 0;
            keys.fetch(place, next);
            if (WithValues) values.fetch(place, next);
        }
        scores.multiply(queries, keys);
    }

    // Adds the thread's terms of the present chunk.
    __forceinline__ Pair absorb(int sweep, Pair total) const {
#pragma unroll
        for (int i = 0; i < Scores::kCount; ++i)
            total.at[i / 2 % 2] = combine(sweep, total.at[i / 2 % 2], scores.term(place, i, sweep, totals));
        return total;
    }

    static __forceinline__ Pair over_lanes(int sweep, Pair totals) {
#pragma unroll
        for (float& total : totals.at) {
            total = combine(sweep, total, __shfl_xor_sync(~0U, total, 1));
            total = combine(sweep, total, __shfl_xor_sync(~0U, total, 2));
        }
        return totals;
    }

    __forceinline__ Pair over_warps(int sweep, Pair own) const {
        if (kKeyWarps == 1) return own;
        auto& parts = memory.totals[sweep];
        // Each of a row's four threads has its total, so two of them write one row each.
        if (Place::lane() % 4 == 0) parts[Place::key_warp()][Place::row_of(0)] = own.at[0];
        if (Place::lane() % 4 == 1) parts[Place::key_warp()][Place::row_of(2)] = own.at[1];
        __syncthreads();
        Pair total{identity(sweep), identity(sweep)};
#pragma unroll
        for (int i = 0; i < 2 * kKeyWarps; ++i)
            total.at[i % 2] = combine(sweep, total.at[i % 2], parts[i / 2][Place::row_of(i % 2 * 2)]);
        return total;
    }

    // Multiplies a sweep's terms by the values. Those of 16 keys lie just as a left operand must.
    __forceinline__ void mix(int sweep) {
        const auto share = [&](int i) { return scores.term(place, i, sweep, totals); };
#pragma unroll
        for (int key = 0; key < kOwnKeys; key += 16) {
            uint left[4];
#pragma unroll
            for (int i = 0; i < 4; ++i)
                left[i] = narrow_pair(Element{}, share(key / 2 + 2 * i), share(key / 2 + 2 * i + 1));
            const int line = Place::key_warp() * kOwnKeys + key + Place::lane() % 16;
#pragma unroll
            for (int run = 0; run < kWidth / 8; run += 2) {
                uint right[4];
                load_transposed_matrices(right, values.at(line, run + Place::lane() / 16));
                mma(&mixture[4 * run], left, &right[0]);
                mma(&mixture[4 * run + 4], left, &right[2]);
            }
        }
    }

    __forceinline__ void store() {
        __syncthreads();
#pragma unroll
        for (int i = 0; i < kWidth / 2; ++i)
            memory.mixtures[Place::key_warp()][Place::row_of(i)][Place::column_of(i)] = mixture[i];
        __syncthreads();
        for (int i = threadIdx.x; i < kTileRows * kOutputRuns; i += kThreads) {
            if (place.first_row + i / kOutputRuns < kRows) store_run(i / kOutputRuns, i % kOutputRuns);
        }
    }

    __forceinline__ void store_run(int row, int run) const {
        OutputHook hook;
        hook.fetch(place.b, place.group, {place.first_row + row}, run);
        float sums[8] = {};
#pragma unroll
        for (int i = 0; i < 8 * kKeyWarps; ++i) sums[i % 8] += memory.mixtures[i / 8][row][8 * run + i % 8];
        hook.finish(place.b, place.group, {place.first_row + row}, run, sums);
    }
};

extern "C" __global__ void __launch_bounds__(kThreads) ferrule_kernel(const __grid_constant__ Buffers b, Parts parts) {
    extern __shared__ __align__(16) char shared[];
    const uint tile = parts.first + blockIdx.x;
    const Place place{b, int(tile / kTiles), Index(tile % kTiles) * kTileRows};
    let_next_kernel_start();
    wait_for_earlier_kernels();
    if (is_live(b, place.group, {place.first_row}, 0)) Block{place, *reinterpret_cast<Memory*>(shared)}.run();
}
