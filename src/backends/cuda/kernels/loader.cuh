// The loader warps. Runs of channels in [kCopiedBegin, kCopiedEnd) lie in memory as the tensor cores need them and are
// copied asynchronously; the load hook computes those in [kComputedBegin, kComputedEnd).

// From tile `number` on, the block's tile after `skipped` others, not counting those that the call does not need.
inline uint find_tile(const Buffers& b, const Share& share, uint number, uint skipped = 0) {
    if constexpr (!kBounded) return number + skipped * kLanes;
    using Last = Layer<kLayers - 1>;
    const int run = share.column_set * (Last::kColumns / Last::kLanesOut);
#pragma unroll 1
    for (; number < share.tiles.end; number += kLanes) {
        if (is_live(b, share.group, Tile(number).corner(), run) && skipped-- == 0) break;
    }
    return number;
}

// The items of one chunk whose runs are in [Begin, End), with neighbouring threads on neighbouring runs.
template <int Begin, int End>
struct Items {
    static constexpr uint kWidth = End - Begin < kChunkRuns ? End - Begin : kChunkRuns;
    static constexpr uint kCount = Tile::kPoints * kWidth;
    static constexpr uint kRounds = (kCount + kLoaders - 1) / kLoaders;
    static constexpr bool kIsWholeChunks = Begin % kChunkRuns == 0 && End % kChunkRuns == 0;

    int chunk_begin;

    bool any() const {
        return (Begin == 0 || chunk_begin + kChunkRuns > Begin) && (End == kAllRuns || chunk_begin < End);
    }
    uint point(uint item) const { return item / kWidth; }
    int run(uint item) const { return (kIsWholeChunks ? chunk_begin : max(chunk_begin, Begin)) + item % kWidth; }
    uint offset(uint item) const { return swizzled(Tile::offset(point(item), run(item) - chunk_begin)); }
    bool exists(uint item) const {
        return item < kCount && (kIsWholeChunks || run(item) < min(chunk_begin + kChunkRuns, End));
    }
};

struct Loader {
    const Buffers& b;
    Share share;
    uint thread;

    void run() const {
        if (!kConstantWeights) wait_for_earlier_kernels();
        constexpr uint early_chunks = kResident || kChunks < kStages ? kChunks : kStages;
        for (uint chunk = 0; chunk < early_chunks; ++chunk) load_weights(kResident ? 0 : chunk, chunk);
        if constexpr (kChainBytes > 0)
            copy_block<kChainBytes, kLoaders>(Ring::start() + Ring::kChainAt, packed_weights(b), Ring::filled(0),
                                              thread);
        wait_for_earlier_kernels();

        uint position = 0;
        for (uint number = find_tile(b, share, share.first_tile); number < share.tiles.end;
             number = find_tile(b, share, number + kLanes)) {
            const Tile tile(number);
#pragma unroll 1
            for (uint chunk = 0; chunk < kChunks; ++chunk, ++position) {
                Ring::emptied(position).wait(Ring::phase(position) + 1);
                if (!kResident && position >= early_chunks) load_weights(position, chunk);
                load_input(tile, position, (share.part * kChunks + chunk) * kChunkRuns);
            }
        }
        asm volatile("cp.async.wait_all;" ::: "memory");
    }

private:
    void load_weights(uint position, uint chunk) const {
        const uint64_t block = ((share.group * kColumnSets + share.column_set) * kParts + share.part) * kChunks + chunk;
        copy_block<kWeightBytes, kLoaders>(Ring::weights(position, chunk),
                                           packed_weights(b) + (kChainBytes + block * kWeightBytes) / 2,
                                           Ring::filled(position), thread);
    }

    void load_input(const Tile& tile, uint position, int first_run) const {
        if constexpr (kCopiedBegin < kCopiedEnd)
            copy(Items<kCopiedBegin, kCopiedEnd>{first_run}, tile, Ring::input(position));
        if constexpr (kComputedBegin < kComputedEnd) {
            compute(Items<kComputedBegin, kComputedEnd>{first_run}, tile, Ring::input(position));
            Ring::filled(position).hold_for_copies();
            Ring::filled(position).arrive();
        } else {
            Ring::filled(position).arrive_after_copies();
        }
    }

    template <class Set>
    void copy(Set items, const Tile& tile, uint stage) const {
        if (!items.any()) return;
#pragma unroll(Set::kRounds <= 16 ? Set::kRounds : 4)
        for (uint round = 0; round < Set::kRounds; ++round) {
            const uint item = round * kLoaders + thread;
            if (!items.exists(item)) continue;
            const Element* from = nullptr;
            const bool exists =
                locate_input(b, share.group, tile.input_point(items.point(item)), items.run(item), from);
            copy_async(stage + items.offset(item), from, exists);
        }
    }

    // A few items at a time, so that their loads are in flight together.
    template <class Set>
    void compute(Set items, const Tile& tile, uint stage) const {
        if (!items.any()) return;
        constexpr uint batch = Set::kRounds < kInputBatch ? Set::kRounds : kInputBatch;
#pragma unroll 1
        for (uint first = thread; first < Set::kCount; first += batch * kLoaders) {
            InputHook hooks[batch];
#pragma unroll
            for (uint i = 0; i < batch; ++i) {
                const uint item = first + i * kLoaders;
                if (items.exists(item))
                    hooks[i].fetch(b, share.group, tile.input_point(items.point(item)), items.run(item));
            }
#pragma unroll
            for (uint i = 0; i < batch; ++i) {
                const uint item = first + i * kLoaders;
                if (!items.exists(item)) continue;
                float values[8];
                hooks[i].finish(b, share.group, tile.input_point(items.point(item)), items.run(item), values);
                store_shared(stage + items.offset(item), Run<Element, 8>::of(values).bits);
            }
        }
    }
};
