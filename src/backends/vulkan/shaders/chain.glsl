// A chain of narrow layers on square cooperative matrices, of which nothing between the first and the last leaves the
// chip.
//
// Each subgroup takes ROWS points through all layers by itself, TURNS times, and holds a layer's whole input and sums
// in registers. Weights are packed fragment by fragment. With SHARES_WEIGHTS they are copied to shared memory once, and
// else read through the cache. Memory moves in runs of 8 channels, 16 bytes each.

#define Inputs coopmat<float16_t, gl_ScopeSubgroup, FRAGMENT_ROWS, SIDE, gl_MatrixUseA>
#define Weights coopmat<float16_t, gl_ScopeSubgroup, SIDE, SIDE, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, FRAGMENT_ROWS, SIDE, gl_MatrixUseAccumulator>
#define Halves coopmat<float16_t, gl_ScopeSubgroup, FRAGMENT_ROWS, SIDE, gl_MatrixUseAccumulator>

const uint ROWS = FRAGMENTS_DOWN * FRAGMENT_ROWS;
const uint SIDE_RUNS = SIDE / 8;
const uint WEIGHT_RUNS = FIRST_FRAGMENT[LAYERS] * SIDE * SIDE_RUNS;

// The weights, and then for each subgroup one fragment's rows on their way in or out.
shared uvec4 stage[SHARES_WEIGHTS * WEIGHT_RUNS + SUBGROUPS * FRAGMENT_ROWS * PITCH];

#if SHARES_WEIGHTS
#define WEIGHTS stage
#else
#define WEIGHTS PACKED_RUNS
#endif

// Where the subgroup's rows start in the stage, and the first of its points.
uint own;
uint first_row;

Inputs inputs[FRAGMENTS_DOWN][MAX_STEPS];
Sums sums[FRAGMENTS_DOWN][MAX_COLUMNS];

// Which thread holds which element of a fragment is the driver's secret. Loading the elements' own numbers tells it.
Sums places;
// True if a thread holds the same elements of an input as of the sums, which can then stay in its registers.
bool places_agree;

void find_places(uint thread) {
    FOR_OWN_ITEMS(FRAGMENT_ROWS * SIDE / 4) stage[own + item] = floatBitsToUint(4 * item + vec4(0, 1, 2, 3));
    subgroupBarrier();
    coopMatLoad(places, stage, own, SIDE / 4, gl_CooperativeMatrixLayoutRowMajor);
    subgroupBarrier();
    coopMatStore(Halves(places), stage, own, SIDE_RUNS, gl_CooperativeMatrixLayoutRowMajor);
    subgroupBarrier();
    Inputs numbers;
    coopMatLoad(numbers, stage, own, SIDE_RUNS, gl_CooperativeMatrixLayoutRowMajor);
    subgroupBarrier();
    bool agree = numbers.length() == places.length();
    [[unroll]] for (int i = 0; i < min(numbers.length(), places.length()); ++i)
        agree = agree && numbers[i] == places[i];
    places_agree = subgroupAll(agree);
}

void fetch_points(uint thread) {
    const uint runs = STEPS[0] * SIDE_RUNS;
#define ROW (PLANAR_INPUT == 1 ? item % FRAGMENT_ROWS : item / runs)
#define RUN (PLANAR_INPUT == 1 ? item / FRAGMENT_ROWS : item % runs)
    uvec4 fetched[FRAGMENTS_DOWN][(FRAGMENT_ROWS * runs + THREADS - 1) / THREADS];
    [[unroll]] for (uint m = 0; m < FRAGMENTS_DOWN; ++m) {
        FOR_OWN_ITEMS(FRAGMENT_ROWS * runs) fetched[m][i] = load_input(0, first_row + m * FRAGMENT_ROWS + ROW, RUN);
    }
    [[unroll]] for (uint m = 0; m < FRAGMENTS_DOWN; ++m) {
        FOR_OWN_ITEMS(FRAGMENT_ROWS * runs) stage[own + ROW * PITCH + RUN] = fetched[m][i];
        subgroupBarrier();
        [[unroll]] for (uint step = 0; step < STEPS[0]; ++step)
            coopMatLoad(inputs[m][step], stage, own + step * SIDE_RUNS, PITCH, gl_CooperativeMatrixLayoutRowMajor);
        subgroupBarrier();
    }
}

void multiply(uint layer, uint column) {
    [[unroll]] for (uint m = 0; m < FRAGMENTS_DOWN; ++m)
        sums[m][column] = Sums(0);
    [[unroll]] for (uint step = 0; step < MAX_STEPS; ++step) {
        if (step >= STEPS[layer]) continue;
        Weights weights;
        const uint fragment = FIRST_FRAGMENT[layer] + column * STEPS[layer] + step;
        coopMatLoad(weights, WEIGHTS, fragment * SIDE * SIDE_RUNS, SIDE_RUNS, gl_CooperativeMatrixLayoutColumnMajor);
        [[unroll]] for (uint m = 0; m < FRAGMENTS_DOWN; ++m)
            sums[m][column] = coopMatMulAdd(inputs[m][step], weights, sums[m][column]);
    }
}

// The calls for one channel follow each other, so that a bias is loaded once for all of them.
void apply_link(uint layer, uint column) {
    UNROLL_FOR_SPEED for (int i = 0; i < places.length(); ++i) {
        const uint place = uint(places[i]) % (FRAGMENT_ROWS * SIDE);
        [[unroll]] for (uint m = 0; m < FRAGMENTS_DOWN; ++m) {
            const uint row = min(first_row + m * FRAGMENT_ROWS + place / SIDE, POINTS - 1);
            sums[m][column][i] = link(layer, row, column * SIDE + place % SIDE, sums[m][column][i]);
        }
    }
}

void run_column(uint layer, uint column) {
    multiply(layer, column);
    apply_link(layer, column);
}

void pass_on_in_registers(uint column) {
    [[unroll]] for (uint m = 0; m < FRAGMENTS_DOWN; ++m) {
        [[unroll]] for (int i = 0; i < places.length(); ++i) inputs[m][column][i] = float16_t(sums[m][column][i]);
    }
}

void pass_on_through_stage(uint column) {
    [[unroll]] for (uint m = 0; m < FRAGMENTS_DOWN; ++m) {
        coopMatStore(Halves(sums[m][column]), stage, own, PITCH, gl_CooperativeMatrixLayoutRowMajor);
        subgroupBarrier();
        coopMatLoad(inputs[m][column], stage, own, PITCH, gl_CooperativeMatrixLayoutRowMajor);
        subgroupBarrier();
    }
}

#define FOR_COLUMNS(layer) UNROLL_FOR_SPEED for (uint column = 0; column < COLUMNS[layer]; ++column)

void run_link(uint layer) {
    FOR_COLUMNS(layer) run_column(layer, column);
    if (places_agree) {
        FOR_COLUMNS(layer) pass_on_in_registers(column);
    } else {
        FOR_COLUMNS(layer) pass_on_through_stage(column);
    }
}

void store_points(uint thread, uint column) {
    [[unroll]] for (uint m = 0; m < FRAGMENTS_DOWN; ++m) {
        coopMatStore(sums[m][column], stage, own, PITCH, gl_CooperativeMatrixLayoutRowMajor);
        subgroupBarrier();
        FOR_OWN_ITEMS(FRAGMENT_ROWS * SIDE_RUNS) {
            const uint row = first_row + m * FRAGMENT_ROWS + item % FRAGMENT_ROWS;
            const uint run = column * SIDE_RUNS + item / FRAGMENT_ROWS;
            const uint at = own + item % FRAGMENT_ROWS * PITCH + item / FRAGMENT_ROWS * 2;
            if (row < POINTS && run < OUTPUT_RUNS)
                store_output(0, row, run, uintBitsToFloat(stage[at]), uintBitsToFloat(stage[at + 1]));
        }
        subgroupBarrier();
    }
}

void run(int thread_index, int group_index) {
    const uint thread = gl_SubgroupInvocationID % THREADS;
    own = SHARES_WEIGHTS * WEIGHT_RUNS + gl_SubgroupID % SUBGROUPS * FRAGMENT_ROWS * PITCH;
#if SHARES_WEIGHTS
    for (uint item = thread_index; item < WEIGHT_RUNS; item += SUBGROUPS * THREADS) stage[item] = PACKED_RUNS[item];
    barrier();
#endif
    find_places(thread);
    [[dont_unroll]] for (uint turn = 0; turn < TURNS; ++turn) {
        // The whole group leaves or stays: on lavapipe, a subgroup that leaves alone spoils the others.
        const uint start = (group_index * TURNS + turn) * SUBGROUPS * ROWS;
        if (start >= POINTS) return;
#ifdef BOUNDED
        if (!is_live(0, start, 0)) continue;
#endif
        first_row = start + gl_SubgroupID * ROWS;
        fetch_points(thread);
        FOR_EACH_OF(LAYERS - 1, layer, run_link(layer));
        FOR_COLUMNS(LAYERS - 1) {
            multiply(LAYERS - 1, column);
            store_points(thread, column);
        }
    }
}
