// A chain of narrow layers on cooperative matrices, of which nothing between the first and the last leaves the chip.
//
// Each subgroup takes ROWS points through all layers by itself, and holds a layer's whole input in registers. Where a
// thread has the same elements of the sums as of an input, its results stay there too. Elsewhere they go, a fragment's
// width at a time, into the shared memory that the input came from. Weights are read through the cache, packed fragment
// by fragment. Memory moves in runs of 8 channels, 16 bytes each.

#define Inputs coopmat<float16_t, gl_ScopeSubgroup, FRAGMENT_ROWS, FRAGMENT_DEPTH, gl_MatrixUseA>
#define Weights coopmat<float16_t, gl_ScopeSubgroup, FRAGMENT_DEPTH, FRAGMENT_COLUMNS, gl_MatrixUseB>
#define Sums coopmat<float, gl_ScopeSubgroup, FRAGMENT_ROWS, FRAGMENT_COLUMNS, gl_MatrixUseAccumulator>
#define Halves coopmat<float16_t, gl_ScopeSubgroup, FRAGMENT_ROWS, FRAGMENT_COLUMNS, gl_MatrixUseAccumulator>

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
Inputs results[FRAGMENTS_DOWN * MAX_STEPS];

// Which thread holds which element of a fragment is the driver's secret. Loading the elements' own numbers tells it.
Sums find_places(uint thread) {
    FOR_OWN_ITEMS(FRAGMENT_ROWS * FRAGMENT_COLUMNS / 4) stage[own + item] = floatBitsToUint(4 * item + vec4(0, 1, 2, 3));
    subgroupBarrier();
    Sums places;
    coopMatLoad(places, stage, own, FRAGMENT_COLUMNS / 4, gl_CooperativeMatrixLayoutRowMajor);
    subgroupBarrier();
    return places;
}

bool inputs_have_places(uint thread, Sums places) {
    if (FRAGMENT_COLUMNS != FRAGMENT_DEPTH || inputs[0].length() != places.length()) return false;
    FOR_OWN_ITEMS(FRAGMENT_ROWS * STEP_RUNS) {
        [[unroll]] for (uint pair = 0; pair < 4; ++pair) stage[own + item][pair] = f16_bits(8 * item + 2 * pair + vec2(0, 1));
    }
    subgroupBarrier();
    Inputs numbers;
    coopMatLoad(numbers, stage, own, STEP_RUNS, gl_CooperativeMatrixLayoutRowMajor);
    subgroupBarrier();
    bool same = true;
    [[unroll]] for (int i = 0; i < places.length(); ++i) same = same && float(numbers[i]) == places[i];
    return subgroupAll(same);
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

void pass_on(uint layer, uint column, Sums places, bool in_registers) {
    // The calls for one channel follow each other, so that a bias is loaded once for all of them.
    UNROLL_FOR_SPEED for (int i = 0; i < places.length(); ++i) {
        const uint place = uint(places[i]) % (FRAGMENT_ROWS * FRAGMENT_COLUMNS);
        [[unroll]] for (uint m = 0; m < FRAGMENTS_DOWN; ++m) {
            const uint row = min(first_row + m * FRAGMENT_ROWS + place / FRAGMENT_COLUMNS, POINTS - 1);
            sums[m][i] = link(layer, row, column * FRAGMENT_COLUMNS + place % FRAGMENT_COLUMNS, sums[m][i]);
        }
    }
    [[unroll]] for (uint m = 0; m < FRAGMENTS_DOWN; ++m) {
        if (in_registers) {
            [[unroll]] for (int i = 0; i < places.length(); ++i) results[m * MAX_STEPS + column][i] = float16_t(sums[m][i]);
        } else {
            coopMatStore(Halves(sums[m]), stage, own + m * FRAGMENT_ROWS * PITCH + column * COLUMN_RUNS, PITCH,
                         gl_CooperativeMatrixLayoutRowMajor);
        }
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

void run_layers(uint thread, Sums places, bool in_registers) {
    UNROLL_FOR_SPEED for (uint layer = 0; layer < LAYERS; ++layer) {
        if (layer > 0 && in_registers) {
            inputs = results;
        } else {
            take_inputs(layer);
        }
        UNROLL_FOR_SPEED for (uint column = 0; column < MAX_COLUMNS; ++column) {
            if (column >= COLUMNS[layer]) continue;
            multiply(layer, column);
            if (layer + 1 < LAYERS) {
                pass_on(layer, column, places, in_registers);
            } else {
                store_points(thread, column);
            }
        }
    }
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
    const bool in_registers = inputs_have_places(thread, places);
    fetch_points(thread);
    // Each call is compiled for its constant, so that no branch stands between two layers.
    if (in_registers) {
        run_layers(thread, places, true);
    } else {
        run_layers(thread, places, false);
    }
}
