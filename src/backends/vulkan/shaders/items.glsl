// Spreads COUNT items over a group of THREADS: in round `i`, a `thread` has `item`. Only the last round can be short.
#define FOR_OWN_ITEMS(COUNT)                                                                \
    [[unroll]] for (uint i = 0, item = thread; i * THREADS < (COUNT); ++i, item += THREADS) \
        if ((i + 1) * THREADS <= (COUNT) || item < (COUNT))

// A loop of up to 8 rounds that is sure to be unrolled. A driver leaves a large one as it is, whatever it is asked, and
// then keeps the arrays that it indexes in memory.
#define ROUND(NUMBER, COUNT, NAME, CALL) if (NUMBER < (COUNT)) { const uint NAME = NUMBER; CALL; }
#define ROUNDS_FROM(FIRST, COUNT, NAME, CALL) ROUND(FIRST, COUNT, NAME, CALL) ROUND(FIRST + 1, COUNT, NAME, CALL) \
    ROUND(FIRST + 2, COUNT, NAME, CALL) ROUND(FIRST + 3, COUNT, NAME, CALL)
#define FOR_EACH_OF(COUNT, NAME, CALL) { ROUNDS_FROM(0, COUNT, NAME, CALL) ROUNDS_FROM(4, COUNT, NAME, CALL) }
