// Asynchronous copies into shared memory, and the barriers that they complete on. Shared memory is addressed by offset.

inline uint shared_address(const void* pointer) { return static_cast<uint>(__cvta_generic_to_shared(pointer)); }

// Copies 16 bytes, or writes zeros without reading if `exists` is false.
inline void copy_async(uint to, const void* from, bool exists) {
    asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;" ::"r"(to), "l"(from), "r"(exists ? 16 : 0));
}

inline void store_shared(uint to, uint4 bits) {
    asm volatile("st.shared.v4.b32 [%0], {%1, %2, %3, %4};" ::"r"(to), "r"(bits.x), "r"(bits.y), "r"(bits.z),
                 "r"(bits.w));
}

// Orders ordinary writes to shared memory before what Hopper's tensor cores and copy engine do with it.
inline void fence_async() {
#if __CUDA_ARCH__ >= 900
    asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

// A barrier that goes through phases, each of which ends when all arrivals, and all expected bytes, are in.
struct Barrier {
    uint address;

    void initialize(uint arrivals) const {
        asm volatile("mbarrier.init.shared.b64 [%0], %1;" ::"r"(address), "r"(arrivals));
    }

    void arrive() const {
        asm volatile("{ .reg .b64 state; mbarrier.arrive.shared.b64 state, [%0]; }" ::"r"(address) : "memory");
    }

    // Hopper only.
    void arrive_expecting(uint bytes) const {
        asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(address), "r"(bytes) : "memory");
    }

    // Arrives once this thread's copies have landed.
    void arrive_after_copies() const {
        asm volatile("cp.async.mbarrier.arrive.noinc.shared.b64 [%0];" ::"r"(address) : "memory");
    }

    // Holds the phase open until this thread's copies have landed, without counting as an arrival.
    void hold_for_copies() const {
        asm volatile("cp.async.mbarrier.arrive.shared.b64 [%0];" ::"r"(address) : "memory");
    }

    // Only the parity of the phase is compared, so a waiter must never be a whole phase early.
    void wait(uint phase) const {
#if __CUDA_ARCH__ >= 900
#define POLL "mbarrier.try_wait"
#else
#define POLL "mbarrier.test_wait"
#endif
        asm volatile("{ .reg .pred done; again: " POLL
                     ".parity.shared.b64 done, [%0], %1; @!done bra again; }" ::"r"(address),
                     "r"(phase & 1)
                     : "memory");
#undef POLL
    }
};

// Copies a contiguous block. All `Threads` threads call it, each before it next arrives on `barrier`.
template <int Bytes, int Threads>
void copy_block(uint to, const void* from, Barrier barrier, uint thread) {
#if __CUDA_ARCH__ >= 900
    if (thread != 0) return;
    asm volatile("mbarrier.expect_tx.shared.b64 [%0], %1;" ::"r"(barrier.address), "n"(Bytes) : "memory");
    asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(to),
                 "l"(from), "n"(Bytes), "r"(barrier.address)
                 : "memory");
#else
    for (uint at = thread * 16; at < Bytes; at += Threads * 16)
        copy_async(to + at, static_cast<const char*>(from) + at, true);
#endif
}

#if __CUDA_ARCH__ >= 900
// Waits for every thread of the cluster that has not exited.
inline void cluster_barrier() { asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory"); }

// Writes to the shared memory of a block of the cluster, and counts the bytes on that block's `barrier`.
inline void send_remote(uint block, uint to, float value, Barrier barrier) {
    asm volatile(
        "{ .reg .b32 to, done; mapa.shared::cluster.u32 to, %0, %2; mapa.shared::cluster.u32 done, %1, %2;"
        "st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.f32 [to], %3, [done]; }" ::"r"(to),
        "r"(barrier.address), "r"(block), "f"(value)
        : "memory");
}

// Writes to the shared memory of another block of the cluster.
inline void store_remote(uint block, uint to, const float* four) {
    asm volatile(
        "{ .reg .b32 remote; mapa.shared::cluster.u32 remote, %0, %1; st.shared::cluster.v4.f32 [remote], {%2, %3, %4, %5}; }" ::
            "r"(to),
        "r"(block), "f"(four[0]), "f"(four[1]), "f"(four[2]), "f"(four[3])
        : "memory");
}
#endif
