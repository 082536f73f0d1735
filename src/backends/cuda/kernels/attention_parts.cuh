// What a block of attention holds in shared memory and in registers. attention.cuh explains the terms.

constexpr int kThreads = 32 * kRowWarps * kKeyWarps;
constexpr int kTileRows = 16 * kRowWarps;
constexpr int kChunkKeys = kOwnKeys * kKeyWarps;

struct Place {
    const Buffers& b;
    int group;
    Index first_row;

    static int lane() { return threadIdx.x % 32; }
    static int row_warp() { return threadIdx.x / 32 % kRowWarps; }
    static int key_warp() { return threadIdx.x / 32 / kRowWarps; }
    // The tile's row, and the column among a warp's own, of a thread's sum number `i`.
    static int row_of(int i) { return row_warp() * 16 + i / 2 % 2 * 8 + lane() / 4; }
    static int column_of(int i) { return i / 4 * 8 + lane() % 4 * 2 + i % 2; }
};

// Lines of a matrix in shared memory. They are an odd number of runs apart, so that any eight lie in different banks.
template <class Hook, int Lines, int Width>
struct Panel {
    static constexpr int kRuns = Width / 8;
    static constexpr int kTurns = (Lines * kRuns + kThreads - 1) / kThreads;
    static constexpr int kBytes = Lines * (kRuns + 1) * 16;

    uint address;
    Hook hooks[kTurns];

    uint at(int line, int run) const { return address + (line * (kRuns + 1) + run) * 16; }

    void fetch(const Place& place, Index first) {
        for_each_run([&](Hook& hook, int line, int run) { hook.fetch(place.b, place.group, {first + line}, run); });
    }

    void finish(const Place& place, Index first) {
        for_each_run([&](Hook& hook, int line, int run) {
            float values[8];
            hook.finish(place.b, place.group, {first + line}, run, values);
            store_shared(at(line, run), Run<Element, 8>::of(values).bits);
        });
    }

    template <class Visit>
    void for_each_run(Visit visit) {
#pragma unroll
        for (int turn = 0; turn < kTurns; ++turn) {
            const uint i = turn * kThreads + threadIdx.x;
            if (Lines * kRuns % kThreads == 0 || i < Lines * kRuns) visit(hooks[turn], i / kRuns, i % kRuns);
        }
    }
};

using Queries = Panel<QueryHook, kTileRows, kDepth>;
using Keys = Panel<KeyHook, kChunkKeys, kDepth>;
using Values = Panel<ValueHook, kChunkKeys, kWidth>;

// What the warps along the keys hand each other. The mixtures take the panels' place once those are done with.
struct Memory {
    float totals[kTotals + 1][kKeyWarps][kTileRows];
    union {
        char panels[Queries::kBytes + Keys::kBytes + Values::kBytes];
        float mixtures[kKeyWarps][kTileRows][kWidth + 8];
    };
};
static_assert(sizeof(Memory) == kSharedBytes);

// A number for each of a thread's two rows.
struct Pair {
    float at[2];
};

// A thread's part of one chunk's scores.
struct Scores {
    static constexpr int kCount = kOwnKeys / 2;

    int first_key;
    ShareHook hooks[kCount];
    float sums[kCount];

    void fetch(const Place& place, int chunk) {
        first_key = chunk * kChunkKeys + Place::key_warp() * kOwnKeys;
#pragma unroll
        for (int i = 0; i < kCount; ++i)
            hooks[i].fetch(place.b, place.group, {place.first_row + Place::row_of(i)}, first_key + Place::column_of(i));
    }

    void multiply(const Queries& queries, const Keys& keys) {
        const int lane = Place::lane();
#pragma unroll
        for (float& sum : sums) sum = 0;
#pragma unroll
        for (int run = 0; run < kDepth / 8; run += 2) {
            uint left[4];
            load_matrices(left, queries.at(Place::row_warp() * 16 + lane % 16, run + lane / 16));
#pragma unroll
            for (int key = 0; key < kOwnKeys; key += 16) {
                const int line = Place::key_warp() * kOwnKeys + key + lane / 16 * 8 + lane % 8;
                uint right[4];
                load_matrices(right, keys.at(line, run + lane / 8 % 2));
                mma(&sums[key / 2], left, &right[0]);
                mma(&sums[key / 2 + 4], left, &right[2]);
            }
        }
    }

    // The term of a sweep, or after the last of them the share. Only the totals before it are read.
    float term(const Place& place, int i, int sweep, const Pair* totals) const {
        float values[kTotals + 1] = {sums[i]};
#pragma unroll
        for (int total = 0; total < sweep; ++total) values[total + 1] = totals[total].at[i / 2 % 2];
        hooks[i].finish(place.b, place.group, {place.first_row + Place::row_of(i)}, first_key + Place::column_of(i),
                        values);
        return values[sweep];
    }
};
