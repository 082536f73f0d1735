// How the pieces of a long scan, a block each, learn what came before them. Blocks start in the order of their numbers,
// so one may wait for an earlier one.
//
// The pieces are the leaves of a tree with 32 children to a node. Each publishes its total in a *cell*, and the last
// below a node publishes the node's. What precedes a piece is the earlier siblings of each of its ancestors: always the
// same sum in the same order, and never a chain of waits. A row has two cells for each piece, which start as 0.

// A cell's upper half says that its lower half is there, and one store writes both.
template <class T>
void publish(volatile uint64_t* cell, T value) {
    uint bits;
    memcpy(&bits, &value, sizeof bits);
    *cell = 1ULL << 32 | bits;
}

template <class T>
T await(const volatile uint64_t* cell) {
    // Asking without a pause would slow the very loads that the answer waits for.
    uint64_t seen = 0;
    while ((seen = *cell) == 0) __nanosleep(300);
    T value;
    memcpy(&value, &seen, sizeof value);
    return value;
}

// All threads of the block call it.
template <uint Pieces, class T, class Combine>
T look_back(uint group, uint64_t* cells, T total, T nothing, Combine combine) {
    __shared__ T result;
    if (threadIdx.x < 32) {
        cells += uint64_t(group / Pieces) * 2 * Pieces;
        T before = nothing;
        bool is_last = true;
        for (uint count = Pieces, node = group % Pieces; count > 1; count = (count + 31) / 32, node /= 32) {
            if (is_last && threadIdx.x == 0) publish(cells + node, combine(before, total));
            T seen = threadIdx.x < node % 32 ? await<T>(cells + node / 32 * 32 + threadIdx.x) : nothing;
            for (int reach = 1; reach < 32; reach *= 2) seen = combine(seen, __shfl_xor_sync(~0U, seen, reach));
            before = combine(seen, before);
            is_last = is_last && node % 32 == 31;
            cells += count;
        }
        if (threadIdx.x == 0) result = before;
    }
    barrier();
    return result;
}
