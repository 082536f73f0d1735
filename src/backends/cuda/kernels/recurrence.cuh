// All steps of a recurrent layer in one launch. Its constants and hooks are generated.
//
// A cluster of kBlocks blocks takes one sequence of the batch, and each block kBlockUnits of its units. The kSplit
// threads of a unit share its sums, each taking every kSplit-th *quad* of four terms. Weights are loaded once: into
// registers as far as they fit, and beyond that into shared memory. Each block has a copy of the state that the sums
// read, and a step ends when every unit has sent its new value to every block.

constexpr int kThreads = kBlockUnits * kSplit;

struct alignas(4 * sizeof(Element)) Quad {
    Element at[4];
    float4 widened() const { return {widen(at[0]), widen(at[1]), widen(at[2]), widen(at[3])}; }
};

// Steps use two copies in turn. No unit can send for step n + 2 before all have read step n, because it needs their
// values of step n + 1.
struct Exchange {
    float4 copies[2][kStateQuads];
    uint64_t barriers[2];

    Barrier barrier_of(int step) { return {shared_address(&barriers[step % 2])}; }
    float* place(int step, int unit) { return reinterpret_cast<float*>(copies[step % 2]) + unit; }

    void open() {
        for (int i = threadIdx.x; i < 2 * kStateQuads; i += kThreads) copies[i % 2][i / 2] = {};
#if __CUDA_ARCH__ >= 900
        if constexpr (kBlocks > 1) {
            if (threadIdx.x < 2) barrier_of(threadIdx.x).initialize(1);
            cluster_barrier();
        }
#endif
        barrier();
    }

    // All threads of a unit have its value.
    void send(int step, int unit, float value) {
        if (kBlocks == 1 && threadIdx.x % kSplit == 0) *place(step, unit) = value;
#if __CUDA_ARCH__ >= 900
        if constexpr (kBlocks > 1) {
            for (uint block = threadIdx.x % kSplit; block < kBlocks; block += kSplit)
                send_remote(block, shared_address(place(step, unit)), value, barrier_of(step));
            if (threadIdx.x == 0) barrier_of(step).arrive_expecting(kBlocks * kBlockUnits * sizeof(float));
        }
#endif
    }

    const float4* receive(int step) {
        kBlocks == 1 ? barrier() : barrier_of(step).wait(step / 2);
        return copies[step % 2];
    }
};

// Packed as [block][quad][gate][thread].
struct Weights {
    Quad* spilled;
    float4 held[kHeldQuads * kGates];

    void load(const Quad* packed) {
#pragma unroll
        for (int i = 0; i < kHeldQuads * kGates; ++i) held[i] = packed[i * kThreads].widened();
        for (int i = kHeldQuads * kGates; i < kQuads * kGates; ++i) spill(i) = packed[i * kThreads];
    }

    Quad& spill(int i) const { return spilled[(i - kHeldQuads * kGates) * kThreads]; }

    // Leaves the whole sums in all threads of a unit.
    void multiply(const float4* state, float* sums) const {
        float2 partial[kGates] = {};
#pragma unroll
        for (int i = 0; i < kQuads * kGates; ++i) {
            const float4 x = state[i / kGates * kSplit + threadIdx.x % kSplit];
            const float4 w = i < kHeldQuads * kGates ? held[i % (kHeldQuads * kGates)] : spill(i).widened();
            float2& sum = partial[i % kGates];
            sum = {fmaf(x.z, w.z, fmaf(x.x, w.x, sum.x)), fmaf(x.w, w.w, fmaf(x.y, w.y, sum.y))};
        }
#pragma unroll
        for (int gate = 0; gate < kGates; ++gate) {
            sums[gate] = partial[gate].x + partial[gate].y;
#pragma unroll
            for (int reach = 1; reach < kSplit; reach *= 2) sums[gate] += __shfl_xor_sync(~0U, sums[gate], reach);
        }
    }
};

extern "C" __global__ void __launch_bounds__(kThreads, 1) ferrule_kernel(const __grid_constant__ Buffers b, Parts) {
    __shared__ Exchange exchange;
    extern __shared__ Quad spilled[];
    const uint block = blockIdx.x % kBlocks;
    const Point sequence{Index(blockIdx.x / kBlocks)};
    const int unit = block * kBlockUnits + threadIdx.x / kSplit;
    const bool leads = threadIdx.x % kSplit == 0 && unit < kUnits;

    let_next_kernel_start();
    exchange.open();
    wait_for_earlier_kernels();
    Weights weights{spilled + threadIdx.x};
    weights.load(reinterpret_cast<const Quad*>(packed_weights(b)) + block * kQuads * kGates * kThreads + threadIdx.x);

    // A hook takes the sums and then the states, and leaves the next states at the front.
    float values[kGates + kStates] = {};
    if (leads) {
        StartHook start;
        start.fetch(b, 0, sequence, unit);
        start.finish(b, 0, sequence, unit, values);
    }
    for (int step = 0; step < kSteps; ++step) {
        exchange.send(step, unit, __shfl_sync(~0U, unit < kUnits ? values[0] : 0, 0, kSplit));
#pragma unroll
        for (int i = kStates - 1; i >= 0; --i) values[kGates + i] = values[i];
        CellHook cell;
        if (leads) cell.fetch(b, step, sequence, unit);
        weights.multiply(exchange.receive(step), values);
        if (leads) cell.finish(b, step, sequence, unit, values);
    }
}
