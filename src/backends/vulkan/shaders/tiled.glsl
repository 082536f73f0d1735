// A convolution or matrix product for any GPU, in `real4`: four floats or doubles.
//
// A group makes a tile of a matrix product whose rows are the output's points and whose depth runs through all taps.
// Memory moves in runs of 4 channels, and the depth is taken a chunk of CHUNK_RUNS runs at a time: while one chunk is
// multiplied out of shared memory, the next is on its way into registers. Each thread sums ROWS_EACH x RUNS_EACH runs,
// interleaved with its neighbours' so that they read neighbouring banks.

const uint TILE_ROWS = THREADS_DOWN * ROWS_EACH;
const uint TILE_RUNS = THREADS_ACROSS * RUNS_EACH;
const uint THREADS = THREADS_DOWN * THREADS_ACROSS;
const uint INPUT_ITEMS = TILE_ROWS * CHUNK_RUNS;
const uint WEIGHT_ITEMS = 4 * CHUNK_RUNS * TILE_RUNS;
const uint ROW_PITCH = CHUNK_RUNS | 1;

// A run of `inputs` lies along the depth, and one of `weights` along the output's channels.
shared real4 inputs[TILE_ROWS * ROW_PITCH];
shared real4 weights[WEIGHT_ITEMS];

// One thread's share of the next chunk.
real4 next_inputs[(INPUT_ITEMS + THREADS - 1) / THREADS];
real4 next_weights[(WEIGHT_ITEMS + THREADS - 1) / THREADS];

void fetch_chunk(uint group, uint first_row, uint column_tile, uint thread, uint chunk) {
    const uint first_weight = ((group * COLUMN_TILES + column_tile) * CHUNKS + chunk) * WEIGHT_ITEMS;
    FOR_OWN_ITEMS(WEIGHT_ITEMS) next_weights[i] = load_weights(first_weight + item);
    FOR_OWN_ITEMS(INPUT_ITEMS) {
        next_inputs[i] = load_input(group, first_row + item / CHUNK_RUNS, chunk * CHUNK_RUNS + item % CHUNK_RUNS);
    }
}

void run(int thread_index, int group_index) {
    const uint thread = uint(thread_index) % THREADS;
    const uint across = thread % THREADS_ACROSS, down = thread / THREADS_ACROSS;
    const uint column_tile = uint(group_index) % COLUMN_TILES;
    const uint first_row = uint(group_index) / COLUMN_TILES % ROW_TILES * TILE_ROWS;
    const uint group = uint(group_index) / COLUMN_TILES / ROW_TILES;
#ifdef BOUNDED
    if (!is_live(group, first_row, column_tile * TILE_RUNS)) return;
#endif

    real4 sums[ROWS_EACH][RUNS_EACH];
    [[unroll]] for (uint m = 0; m < ROWS_EACH; ++m) {
        [[unroll]] for (uint n = 0; n < RUNS_EACH; ++n) sums[m][n] = real4(0);
    }

    fetch_chunk(group, first_row, column_tile, thread, 0);
    [[dont_unroll]] for (uint chunk = 0; chunk < CHUNKS; ++chunk) {
        FOR_OWN_ITEMS(WEIGHT_ITEMS) weights[item] = next_weights[i];
        FOR_OWN_ITEMS(INPUT_ITEMS) inputs[item / CHUNK_RUNS * ROW_PITCH + item % CHUNK_RUNS] = next_inputs[i];
        barrier();
        if (chunk + 1 < CHUNKS) fetch_chunk(group, first_row, column_tile, thread, chunk + 1);
        for (uint run = 0; run < CHUNK_RUNS; ++run) {
            real4 right[4][RUNS_EACH];
            [[unroll]] for (uint k = 0; k < 4; ++k) {
                [[unroll]] for (uint n = 0; n < RUNS_EACH; ++n) {
                    right[k][n] = weights[(4 * run + k) * TILE_RUNS + n * THREADS_ACROSS + across];
                }
            }
            [[unroll]] for (uint m = 0; m < ROWS_EACH; ++m) {
                const real4 left = inputs[(m * THREADS_DOWN + down) * ROW_PITCH + run];
                [[unroll]] for (uint k = 0; k < 4; ++k) {
                    [[unroll]] for (uint n = 0; n < RUNS_EACH; ++n) {
                        sums[m][n] = fma(real4(left[k]), right[k][n], sums[m][n]);
                    }
                }
            }
        }
        barrier();
    }

    [[unroll]] for (uint m = 0; m < ROWS_EACH; ++m) {
        [[unroll]] for (uint n = 0; n < RUNS_EACH; ++n) {
            const uint row = first_row + m * THREADS_DOWN + down;
            const uint run = column_tile * TILE_RUNS + n * THREADS_ACROSS + across;
            if (row < ROWS && run < OUTPUT_RUNS) store_output(group, row, run, sums[m][n]);
        }
    }
}
