// A convolution or matrix product on cooperative matrices, for f16 or bf16 operands.
//
// A group makes a tile of TILE_ROWS points by TILE_COLUMNS channels. Memory moves in runs of 8 channels, 16 bytes each,
// and the depth is taken a chunk of CHUNK_RUNS runs at a time: while one chunk is multiplied out of shared memory, the
// next is on its way into registers. Where one chunk is the whole depth, a group may make TILES_EACH tiles in turn.
// Their weights then stay in shared memory, and the next chunk is that of the next tile.
//
// Without SHARES_WEIGHTS, each subgroup reads its weights through the cache, which leaves room for a large window.
//
// With HALO, the tile is a patch of a picture, one fragment wide. Its input is loaded once, with the border that the
// window reaches, and each tap is the same shared memory at another offset. Without HALO the points are any rows of a
// matrix whose depth runs through all taps, which is the same thing with a window of 1 x 1.
//
// The group's subgroups lie SUBGROUPS_DOWN x SUBGROUPS_ACROSS over the tile, each with FRAGMENTS_DOWN x
// FRAGMENTS_ACROSS accumulators. SPLIT such sets share each chunk's depth, and their sums are added in a fixed order.

#define Inputs coopmat<Half, gl_ScopeSubgroup, FRAGMENT_ROWS, FRAGMENT_DEPTH, gl_MatrixUseA>
#define Weights coopmat<Half, gl_ScopeSubgroup, FRAGMENT_DEPTH, FRAGMENT_COLUMNS, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, FRAGMENT_ROWS, FRAGMENT_COLUMNS, gl_MatrixUseAccumulator>

const uint STEP_RUNS = FRAGMENT_DEPTH / 8;
const uint TILE_LINES = SUBGROUPS_DOWN * FRAGMENTS_DOWN;
const uint TILE_RUNS = TILE_COLUMNS / 8;
const uint INPUT_ITEMS = PATCH_HEIGHT * PATCH_WIDTH * CHUNK_RUNS;
const uint WEIGHT_RUNS = WINDOW_Y * WINDOW_X * CHUNK_RUNS;
const uint WEIGHT_ITEMS = TILE_COLUMNS * WEIGHT_RUNS;
const uint INPUTS_EACH = (INPUT_ITEMS + THREADS - 1) / THREADS;
const uint WEIGHTS_EACH = (WEIGHT_ITEMS + THREADS - 1) / THREADS;

// Rows are an odd number of runs apart, so that the 8 rows which are read together lie in different banks.
const uint POINT_PITCH = CHUNK_RUNS | 1;
const uint WEIGHT_PITCH = WEIGHT_RUNS | 1;
const uint SUM_PITCH = TILE_COLUMNS / 4 + 1;
const uint FIRST_POINT = SHARES_WEIGHTS * TILE_COLUMNS * WEIGHT_PITCH;
const uint FIRST_SUM = TILES_EACH > 1 ? FIRST_POINT : 0;

// The weights and then the patch of one chunk; in the end, sums on their way to the store hook.
shared uvec4 stage[STAGE_RUNS];

struct Tile {
    uint group;
    uint column;
    uint image;
    // Without HALO, `x` is the first row and `y` is 0.
    uint y;
    uint x;
};

// Groups that read the same input are neighbours, so that it is still in the cache for all of them.
Tile locate(uint group_index, uint turn) {
    Tile tile;
    tile.column = group_index % COLUMN_TILES;
    uint number = group_index / COLUMN_TILES * TILES_EACH + turn;
    tile.x = number % TILES_X * (HALO == 1 ? FRAGMENT_ROWS : TILE_LINES * FRAGMENT_ROWS);
    number /= TILES_X;
    tile.y = number % TILES_Y * TILE_LINES;
    number /= TILES_Y;
    tile.image = number % IMAGES;
    tile.group = number / IMAGES;
    return tile;
}

bool has_turn(uint group_index, uint turn) {
    return turn < TILES_EACH &&
           (turn == 0 || group_index / COLUMN_TILES * TILES_EACH + turn < IMAGES * TILES_Y * TILES_X);
}

// The load hook for one point of the patch, and the store hook for one point of the tile.
#if HALO
uvec4 fetch_point(Tile tile, uint point, uint run) {
    return load_input(tile.group, tile.image, tile.y * STRIDE_Y + point / PATCH_WIDTH,
                      tile.x * STRIDE_X + point % PATCH_WIDTH, run);
}

bool exists(Tile tile, uint point) {
    return tile.y + point / FRAGMENT_ROWS < OUTPUT_Y && tile.x + point % FRAGMENT_ROWS < OUTPUT_X;
}

void store_point(Tile tile, uint point, uint run, vec4 low, vec4 high) {
    store_output(tile.group, tile.image, tile.y + point / FRAGMENT_ROWS, tile.x + point % FRAGMENT_ROWS, run, low,
                 high);
}
#else
uvec4 fetch_point(Tile tile, uint point, uint run) {
    return load_input(tile.group, tile.x + point, run);
}

bool exists(Tile tile, uint point) {
    return tile.x + point < OUTPUT_X;
}

void store_point(Tile tile, uint point, uint run, vec4 low, vec4 high) {
    store_output(tile.group, tile.x + point, run, low, high);
}
#endif

// One thread's share of the next chunk.
uvec4 next_inputs[INPUTS_EACH];

uint first_weight(Tile tile, uint chunk) {
    return ((tile.group * COLUMN_TILES + tile.column) * CHUNKS + chunk) * WEIGHT_ITEMS;
}

// A chunk's weights are packed as [step][column][run of the step], where the steps go through all taps.
#if SHARES_WEIGHTS
uvec4 next_weights[WEIGHTS_EACH];

void fetch_weights(Tile tile, uint thread, uint chunk) {
    FOR_OWN_ITEMS(WEIGHT_ITEMS) next_weights[i] = load_weights(first_weight(tile, chunk) + item);
}

void share_weights(uint thread) {
    FOR_OWN_ITEMS(WEIGHT_ITEMS) {
        const uint run = item / (TILE_COLUMNS * STEP_RUNS) * STEP_RUNS + item % STEP_RUNS;
        stage[item / STEP_RUNS % TILE_COLUMNS * WEIGHT_PITCH + run] = next_weights[i];
    }
}

Weights take_weights(uint first, uint column, uint run) {
    Weights weights;
    coopMatLoad(weights, stage, column * WEIGHT_PITCH + run, WEIGHT_PITCH, gl_CooperativeMatrixLayoutColumnMajor);
    return weights;
}
#else
void fetch_weights(Tile tile, uint thread, uint chunk) {}
void share_weights(uint thread) {}

Weights take_weights(uint first, uint column, uint run) {
    Weights weights;
    coopMatLoad(weights, PACKED_RUNS, first + run * TILE_COLUMNS + column * STEP_RUNS, STEP_RUNS,
                gl_CooperativeMatrixLayoutColumnMajor);
    return weights;
}
#endif

void fetch_patch(Tile tile, uint thread, uint chunk) {
    FOR_OWN_ITEMS(INPUT_ITEMS) {
        next_inputs[i] = fetch_point(tile, item / CHUNK_RUNS, chunk * CHUNK_RUNS + item % CHUNK_RUNS);
    }
}

void share_patch(uint thread) {
    FOR_OWN_ITEMS(INPUT_ITEMS) {
        stage[FIRST_POINT + item / CHUNK_RUNS * POINT_PITCH + item % CHUNK_RUNS] = next_inputs[i];
    }
}

// This subgroup's place in the tile, and its accumulators.
uint across;
uint down;
uint part;
Sums sums[FRAGMENTS_DOWN * FRAGMENTS_ACROSS];

void multiply_chunk(uint weights_at) {
    const uint own_inputs =
        FIRST_POINT + down * FRAGMENTS_DOWN * STRIDE_Y * PATCH_WIDTH * POINT_PITCH + part * STEP_RUNS;
    UNROLL_FOR_SPEED for (uint run = 0; run < CHUNK_RUNS; run += SPLIT * STEP_RUNS) {
        UNROLL_FOR_SPEED for (uint tap_x = 0; tap_x < WINDOW_X; ++tap_x) {
            // A line of the patch is loaded once for all the vertical taps that read it.
            Inputs lines[(FRAGMENTS_DOWN - 1) * STRIDE_Y + (WINDOW_Y - 1) * DILATION_Y + 1];
            [[unroll]] for (uint y = 0; y < lines.length(); ++y) {
                const uint offset = (y * PATCH_WIDTH + tap_x * DILATION_X) * POINT_PITCH + run;
                coopMatLoad(lines[y], stage, own_inputs + offset, STRIDE_X * POINT_PITCH,
                            gl_CooperativeMatrixLayoutRowMajor);
            }
            [[unroll]] for (uint tap_y = 0; tap_y < WINDOW_Y; ++tap_y) {
                [[unroll]] for (uint n = 0; n < FRAGMENTS_ACROSS; ++n) {
                    const uint tap = tap_y * WINDOW_X + tap_x;
                    const Weights weights = take_weights(weights_at, (across * FRAGMENTS_ACROSS + n) * FRAGMENT_COLUMNS,
                                                         tap * CHUNK_RUNS + run + part * STEP_RUNS);
                    [[unroll]] for (uint m = 0; m < FRAGMENTS_DOWN; ++m) {
                        const uint i = m * FRAGMENTS_ACROSS + n;
                        sums[i] = coopMatMulAdd(lines[m * STRIDE_Y + tap_y * DILATION_Y], weights, sums[i]);
                    }
                }
            }
        }
    }
}

// Each pass takes PASS_FRAGMENTS lines of accumulators from every subgroup.
const uint PASS_POINTS = SUBGROUPS_DOWN * PASS_FRAGMENTS * FRAGMENT_ROWS;

void store_item(Tile tile, uint first_fragment, uint item, bool surely_exists) {
    const uint row = item / TILE_RUNS, run = item % TILE_RUNS;
    const uint at = FIRST_SUM + row * SUM_PITCH + 2 * run;
    vec4 low = uintBitsToFloat(stage[at]), high = uintBitsToFloat(stage[at + 1]);
    [[unroll]] for (uint other = 1; other < SPLIT; ++other) {
        low += uintBitsToFloat(stage[at + other * PASS_POINTS * SUM_PITCH]);
        high += uintBitsToFloat(stage[at + other * PASS_POINTS * SUM_PITCH + 1]);
    }
    const uint rows_each = PASS_FRAGMENTS * FRAGMENT_ROWS;
    const uint point = (row / rows_each * FRAGMENTS_DOWN + first_fragment) * FRAGMENT_ROWS + row % rows_each;
    const uint output_run = tile.column * TILE_RUNS + run;
    if ((surely_exists || exists(tile, point)) && (OUTPUT_RUNS % TILE_RUNS == 0 || output_run < OUTPUT_RUNS))
        store_point(tile, point, output_run, low, high);
}

// A whole tile has no branch between its items, so their loads are in flight together, and a bias is loaded once.
void store_items(Tile tile, uint thread, uint first_fragment) {
    const uint items = PASS_POINTS * TILE_RUNS;
    if (exists(tile, TILE_LINES * FRAGMENT_ROWS - 1)) {
        UNROLL_FOR_SPEED for (uint first = 0; first < items; first += THREADS) {
            if (first + THREADS <= items || first + thread < items)
                store_item(tile, first_fragment, first + thread, true);
        }
    } else {
        [[dont_unroll]] for (uint item = thread; item < items; item += THREADS)
            store_item(tile, first_fragment, item, false);
    }
}

// Which thread holds which element of a fragment is the driver's secret, so the sums go through shared memory.
void store_pass(Tile tile, uint thread, uint first_fragment) {
    const uint own_sums = FIRST_SUM + (part * PASS_POINTS + down * PASS_FRAGMENTS * FRAGMENT_ROWS) * SUM_PITCH +
                          across * FRAGMENTS_ACROSS * FRAGMENT_COLUMNS / 4;
    barrier();
    [[unroll]] for (uint i = 0; i < PASS_FRAGMENTS * FRAGMENTS_ACROSS; ++i) {
        const uint offset =
            i / FRAGMENTS_ACROSS * FRAGMENT_ROWS * SUM_PITCH + i % FRAGMENTS_ACROSS * FRAGMENT_COLUMNS / 4;
        coopMatStore(sums[first_fragment * FRAGMENTS_ACROSS + i], stage, own_sums + offset, SUM_PITCH,
                     gl_CooperativeMatrixLayoutRowMajor);
    }
    barrier();
    store_items(tile, thread, first_fragment);
}

void run(int thread_index, int group_index) {
    const uint thread = uint(thread_index) % THREADS;
    const Tile first = locate(group_index, 0);
#if defined(BOUNDED) && HALO
    if (!is_live(first.group, first.image, first.y, first.x, first.column * TILE_RUNS)) return;
#elif defined(BOUNDED)
    if (!is_live(first.group, first.x, first.column * TILE_RUNS)) return;
#endif
    across = gl_SubgroupID % SUBGROUPS_ACROSS;
    down = gl_SubgroupID / SUBGROUPS_ACROSS % SUBGROUPS_DOWN;
    part = gl_SubgroupID / (SUBGROUPS_ACROSS * SUBGROUPS_DOWN) % SPLIT;

    fetch_weights(first, thread, 0);
    fetch_patch(first, thread, 0);
    if (CHUNKS == 1) share_weights(thread);
    [[dont_unroll]] for (uint turn = 0; has_turn(group_index, turn); ++turn) {
        const Tile tile = locate(group_index, turn);
        [[unroll]] for (uint i = 0; i < sums.length(); ++i)
            sums[i] = Sums(0);
        [[dont_unroll]] for (uint chunk = 0; chunk < CHUNKS; ++chunk) {
            if (turn + chunk > 0) barrier();
            if (CHUNKS > 1) share_weights(thread);
            share_patch(thread);
            barrier();
            if (chunk + 1 < CHUNKS) {
                fetch_weights(tile, thread, chunk + 1);
                fetch_patch(tile, thread, chunk + 1);
            } else if (TILES_EACH > 1 && has_turn(group_index, turn + 1)) {
                fetch_patch(locate(group_index, turn + 1), thread, 0);
            }
            multiply_chunk(first_weight(tile, chunk));
        }
        FOR_EACH_OF(FRAGMENTS_DOWN / PASS_FRAGMENTS, pass, store_pass(tile, thread, pass * PASS_FRAGMENTS));
    }
}
