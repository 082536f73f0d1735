// A chain of narrow layers on cooperative matrices, of which nothing between the first and the last leaves the chip.
//
// Each subgroup takes ROWS points through all layers by itself, and holds a layer's whole input in registers. With
// CONVERTS, the results become the next input there. Without, they go through the shared memory that the first input
// came from. Weights are read through the cache, packed fragment by fragment. Memory moves in runs of 8 channels, 16
// bytes each.

#define Inputs coopmat<Half, gl_ScopeSubgroup, FRAGMENT_ROWS, FRAGMENT_DEPTH, gl_MatrixUseA>
#define Weights coopmat<Half, gl_ScopeSubgroup, FRAGMENT_DEPTH, FRAGMENT_COLUMNS, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, FRAGMENT_ROWS, FRAGMENT_COLUMNS, gl_MatrixUseAccumulator>
#define Halves coopmat<Half, gl_ScopeSubgroup, FRAGMENT_ROWS, FRAGMENT_COLUMNS, gl_MatrixUseAccumulator>

const uint ROWS = FRAGMENTS_DOWN * FRAGMENT_ROWS;
const uint STEP_RUNS = FRAGMENT_DEPTH / 8;
const uint COLUMN_RUNS = FRAGMENT_COLUMNS / 8;

shared uvec4 stage[SUBGROUPS * ROWS * PITCH];

layout(buffer_reference, buffer_reference_align = 16) restrict readonly buffer Packed { uvec4 runs[]; };

// Where the subgroup's part of the stage starts, and the first of its points.
uint own;
uint first_row;

Inputs inputs[FRAGMENTS_DOWN * MAX_STEPS];
Sums sums[FRAGMENTS_DOWN];
#if CONVERTS
Inputs results[FRAGMENTS_DOWN * MAX_STEPS];
#endif

// Which thread holds which element of a fragment is the driver's secret. Loading the elements' own numbers tells it.
Sums find_places(uint thread) {
    FOR_OWN_ITEMS(FRAGMENT_ROWS * FRAGMENT_COLUMNS / 4) stage[own + item] = floatBitsToUint(4 * item + vec4(0, 1, 2, 3));
    subgroupBarrier();
    Sums places;
    coopMatLoad(places, stage, own, FRAGMENT_COLUMNS / 4, gl_CooperativeMatrixLayoutRowMajor);
    subgroupBarrier();
    return places;
}

void fetch_points(uint thread) {
    const uint runs = STEPS[0] * STEP_RUNS;
    FOR_OWN_ITEMS(ROWS * runs) {
        const uint row = PLANAR_INPUT == 1 ? item % ROWS : item / runs;
        const uint run = PLANAR_INPUT == 1 ? item / ROWS : item % runs;
        stage[own + row * PITCH + run] = load_input(0, first_row + row, run);
    }
}

void take_inputs(uint layer) {
#if CONVERTS
    if (layer > 0) {
        [[unroll]] for (uint i = 0; i < inputs.length(); ++i) inputs[i] = results[i];
        return;
    }
#endif
    subgroupBarrier();
    [[unroll]] for (uint i = 0; i < inputs.length(); ++i) {
        if (i % MAX_STEPS >= STEPS[layer]) continue;
        coopMatLoad(inputs[i], stage, own + i / MAX_STEPS * FRAGMENT_ROWS * PITCH + i % MAX_STEPS * STEP_RUNS, PITCH,
                    gl_CooperativeMatrixLayoutRowMajor);
    }
    subgroupBarrier();
}

void multiply(uint layer, uint column) {
    [[unroll]] for (uint m = 0; m < FRAGMENTS_DOWN; ++m) sums[m] = Sums(0);
    [[unroll]] for (uint step = 0; step < MAX_STEPS; ++step) {
        if (step >= STEPS[layer]) continue;
        const uint fragment = FIRST_FRAGMENT[layer] + column * STEPS[layer] + step;
        Weights weights;
        coopMatLoad(weights, Packed(PACKED_WEIGHTS).runs, fragment * FRAGMENT_COLUMNS * STEP_RUNS, STEP_RUNS,
                    gl_CooperativeMatrixLayoutColumnMajor);
        [[unroll]] for (uint m = 0; m < FRAGMENTS_DOWN; ++m)
            sums[m] = coopMatMulAdd(inputs[m * MAX_STEPS + step], weights, sums[m]);
    }
}

void pass_on(uint layer, uint column, Sums places) {
    // The calls for one channel follow each other, so that a bias is loaded once for all of them.
    UNROLL_FOR_SPEED for (int i = 0; i < places.length(); ++i) {
        const uint place = uint(places[i]) % (FRAGMENT_ROWS * FRAGMENT_COLUMNS);
        [[unroll]] for (uint m = 0; m < FRAGMENTS_DOWN; ++m) {
            const uint row = min(first_row + m * FRAGMENT_ROWS + place / FRAGMENT_COLUMNS, POINTS - 1);
            sums[m][i] = link(layer, row, column * FRAGMENT_COLUMNS + place % FRAGMENT_COLUMNS, sums[m][i]);
        }
    }
    [[unroll]] for (uint m = 0; m < FRAGMENTS_DOWN; ++m) {
#if CONVERTS
        results[m * MAX_STEPS + column] = Inputs(sums[m]);
#else
        coopMatStore(Halves(sums[m]), stage, own + m * FRAGMENT_ROWS * PITCH + column * COLUMN_RUNS, PITCH,
                     gl_CooperativeMatrixLayoutRowMajor);
#endif
    }
}

void store_points(uint thread, uint column) {
    [[unroll]] for (uint m = 0; m < FRAGMENTS_DOWN; ++m)
        coopMatStore(sums[m], stage, own + m * FRAGMENT_ROWS * PITCH, PITCH, gl_CooperativeMatrixLayoutRowMajor);
    subgroupBarrier();
    FOR_OWN_ITEMS(ROWS * COLUMN_RUNS) {
        const uint row = item % ROWS, run = column * COLUMN_RUNS + item / ROWS;
        const uint at = own + row * PITCH + item / ROWS * 2;
        if (first_row + row < POINTS && run < OUTPUT_RUNS)
            store_output(0, first_row + row, run, uintBitsToFloat(stage[at]), uintBitsToFloat(stage[at + 1]));
    }
    subgroupBarrier();
}

void run(int thread_index, int group_index) {
    const uint thread = gl_SubgroupInvocationID % THREADS;
    own = gl_SubgroupID % SUBGROUPS * ROWS * PITCH;
    first_row = (group_index * SUBGROUPS + gl_SubgroupID) * ROWS;
#ifdef BOUNDED
    // The whole group leaves or stays: on lavapipe, a subgroup that leaves alone spoils the others.
    if (!is_live(0, group_index * SUBGROUPS * ROWS, 0)) return;
#endif
    const Sums places = find_places(thread);
    fetch_points(thread);
    UNROLL_FOR_SPEED for (uint layer = 0; layer < LAYERS; ++layer) {
        take_inputs(layer);
        UNROLL_FOR_SPEED for (uint column = 0; column < MAX_COLUMNS; ++column) {
            if (column >= COLUMNS[layer]) continue;
            multiply(layer, column);
            if (layer + 1 < LAYERS) {
                pass_on(layer, column, places);
            } else {
                store_points(thread, column);
            }
        }
    }
}
