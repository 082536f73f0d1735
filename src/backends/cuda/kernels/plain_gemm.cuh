// The template for f32 and f64, which use no tensor cores. Its constants and hooks are generated.
//
// A block makes a tile of `kTileRows` by `kColumns`, 16 of the depth at a time, and fetches the next chunk into
// registers while it multiplies this one. A thread makes squares of 4 x 4 that lie spread over the tile, so that a
// warp's reads of shared memory are contiguous.

constexpr int kDepth = 16;
constexpr int kThreadsAcross = kColumns / (4 * kSquaresAcross);
constexpr int kThreadsDown = kTileRows / (4 * kSquaresDown);
constexpr int kThreads = kThreadsAcross * kThreadsDown;

struct alignas(16) Four {
    Element at[4];
};

struct Chunk {
    // Each line is padded, because the input is transposed on its way in.
    Four input[kDepth][kTileRows / 4 + 1];
    Four weights[kDepth * kColumns / 4];
};

struct Share {
    uint block;
    uint column_set = block % kColumnSets;
    uint group = block / kColumnSets % kGroups;
    Index first_row = Index(block / (kColumnSets * kGroups)) * kTileRows;
};

struct Loader {
    static constexpr int kInputs = kTileRows * kDepth / 4 / kThreads;
    static constexpr int kWeightCount = kDepth * kColumns / 4;
    static constexpr int kWeights = (kWeightCount + kThreads - 1) / kThreads;

    const Buffers& b;
    Share share;
    InputHook hooks[kInputs];
    Four weights[kWeights];

    static uint row(int i) { return (i * kThreads + threadIdx.x) / 4; }
    static uint run() { return threadIdx.x % 4; }

    void fetch(int chunk) {
        const uint64_t block = uint64_t(share.group * kColumnSets + share.column_set) * kChunks + chunk;
        const Four* from = reinterpret_cast<const Four*>(packed_weights(b)) + block * kWeightCount;
#pragma unroll
        for (int i = 0; i < kInputs; ++i)
            hooks[i].fetch(b, share.group, {share.first_row + Index(row(i))}, chunk * 4 + run());
#pragma unroll
        for (int i = 0; i < kWeights; ++i) weights[i] = from[(i * kThreads + threadIdx.x) % kWeightCount];
    }

    void finish(int chunk, Chunk& target) const {
#pragma unroll
        for (int i = 0; i < kInputs; ++i) {
            Element values[4];
            hooks[i].finish(b, share.group, {share.first_row + Index(row(i))}, chunk * 4 + run(), values);
#pragma unroll
            for (int lane = 0; lane < 4; ++lane)
                target.input[run() * 4 + lane][row(i) / 4].at[row(i) % 4] = values[lane];
        }
#pragma unroll
        for (int i = 0; i < kWeights; ++i) {
            if (i * kThreads + threadIdx.x < kWeightCount) target.weights[i * kThreads + threadIdx.x] = weights[i];
        }
    }
};

struct Squares {
    uint down = threadIdx.x / kThreadsAcross;
    uint across = threadIdx.x % kThreadsAcross;
    Element sums[4 * kSquaresDown][kSquaresAcross][4] = {};

    void multiply(const Chunk& chunk) {
#pragma unroll
        for (int k = 0; k < kDepth; ++k) {
            Four left[kSquaresDown];
#pragma unroll
            for (int i = 0; i < kSquaresDown; ++i) left[i] = chunk.input[k][i * kThreadsDown + down];
#pragma unroll
            for (int j = 0; j < kSquaresAcross; ++j) {
                const Four right = chunk.weights[k * kColumns / 4 + j * kThreadsAcross + across];
#pragma unroll
                for (int i = 0; i < 16 * kSquaresDown; ++i)
                    sums[i / 4][j][i % 4] += left[i / 16].at[i / 4 % 4] * right.at[i % 4];
            }
        }
    }

    void store(const Buffers& b, Share share) {
#pragma unroll
        for (int i = 0; i < 4 * kSquaresDown; ++i) {
#pragma unroll
            for (int j = 0; j < kSquaresAcross; ++j) {
                const Index row = share.first_row + Index((i / 4 * kThreadsDown + down) * 4 + i % 4);
                const int run = share.column_set * (kColumns / 4) + j * kThreadsAcross + across;
                if (row >= kRows || run >= kOutputRuns) continue;
                OutputHook hook;
                hook.fetch(b, share.group, {row}, run);
                hook.finish(b, share.group, {row}, run, sums[i][j]);
            }
        }
    }
};

extern "C" __global__ void __launch_bounds__(kThreads) ferrule_kernel(const __grid_constant__ Buffers b, Parts parts) {
    __shared__ Chunk chunks[2];
    let_next_kernel_start();
    wait_for_earlier_kernels();
    Loader loader{b, {parts.first + blockIdx.x}};
    const Share& share = loader.share;
    if (!is_live(b, share.group, {share.first_row}, share.column_set * (kColumns / 4))) return;
    Squares squares;
    loader.fetch(0);
    for (int chunk = 0; chunk < kChunks; ++chunk) {
        loader.finish(chunk, chunks[chunk % 2]);
        __syncthreads();
        if (chunk + 1 < kChunks) loader.fetch(chunk + 1);
        squares.multiply(chunks[chunk % 2]);
    }
    squares.store(b, share);
}
