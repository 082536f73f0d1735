// Hands a thread's sums to a layer's store hook. The weights' columns are packed in such an order that the sums which a
// thread holds are runs of `kLanesOut` neighbouring channels, so its stores are wide without a pass through shared
// memory. An item is one run in one of the thread's rows. A hook inside a chain puts its results in place of the sums.

template <int Number>
struct Epilogue {
    using L = Layer<Number>;
    static constexpr uint kLanesOut = L::kLanesOut;
    static constexpr uint kOwnRows = 2 * kOwnSlabs;
    static constexpr uint kItems = kOwnRows * L::kColumns / (4 * kLanesOut);
    static constexpr uint kBatch = kItems < L::kBatch ? kItems : L::kBatch;

    const Buffers& b;
    Share share;
    Tile tile;
    uint first_slab;
    typename L::Hook hooks[kBatch];

    // Starts the loads of the first items, so that they arrive while the tile is multiplied.
    void prefetch() { fetch(0); }

    void finish(Sums<L::kColumns>& sums) {
#pragma unroll
        for (uint first = 0; first < kItems; first += kBatch) {
            if (first > 0) fetch(first);
#pragma unroll
            for (uint item = first; item < first + kBatch && item < kItems; ++item)
                finish(item, sums[item % kOwnRows / 2]);
        }
    }

private:
    // Where an item does not exist it is moved to one that does, so that all can be fetched without a branch.
    bool locate(uint item, Point& point, int& run) const {
        constexpr bool whole = kColumnSets * L::kColumns / kLanesOut == L::kRuns;
        const uint row = threadIdx.x / 32 % 4 * 16 + threadIdx.x % 32 / 4 + item % 2 * 8;
        const int wanted = share.column_set * (L::kColumns / kLanesOut) + item / kOwnRows * 4 + threadIdx.x % 4;
        run = whole ? wanted : min(wanted, L::kRuns - 1);
        return tile.output_point(first_slab + item % kOwnRows / 2, row, point) && run == wanted;
    }

    void fetch(uint first) {
#pragma unroll
        for (uint item = first; item < first + kBatch && item < kItems; ++item) {
            Point point;
            int run;
            locate(item, point, run);
            hooks[item % kBatch].fetch(b, share.group, point, run);
        }
    }

    static constexpr uint place(uint item, uint lane) {
        return (item / kOwnRows * kLanesOut / 2 + lane / 2) * 4 + item % 2 * 2 + lane % 2;
    }

    void finish(uint item, float* slab) const {
        float values[kLanesOut];
#pragma unroll
        for (uint lane = 0; lane < kLanesOut; ++lane) values[lane] = slab[place(item, lane)];
        Point point;
        int run;
        if (locate(item, point, run) || Number + 1 < kLayers)
            hooks[item % kBatch].finish(b, share.group, point, run, values);
#pragma unroll
        for (uint lane = 0; lane < kLanesOut; ++lane) slab[place(item, lane)] = values[lane];
    }
};
