// Spreads COUNT items over a group of THREADS: in round `i`, a `thread` has `item`. Only the last round can be short.
#define FOR_OWN_ITEMS(COUNT)                                                                \
    [[unroll]] for (uint i = 0, item = thread; i * THREADS < (COUNT); ++i, item += THREADS) \
        if ((i + 1) * THREADS <= (COUNT) || item < (COUNT))
