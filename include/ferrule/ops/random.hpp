#pragma once

#include <cstdint>
#include <optional>

#include "ferrule/graph.hpp"

// Random numbers from Philox 4x32-10. They are a function of their operands, and the same bits on every device.

namespace ferrule {

/// Names one draw: two 64-bit integers of rank 0. Draws that differ in either are independent, whatever their sizes. To
/// get new numbers in each call, use `next_random_key`, or keep `offset` in a `State` or an input and add 1 for each
/// draw.
struct RandomKey {
    Value seed;
    Value offset;
};

/// A key that differs from every other one of its graph, and from call to call. The graph gets the state
/// "ferrule.random", u64 [2]: a seed, which starts unpredictable and serves where none is given, and a count of calls.
/// A program with no other state keeps this one itself for calls without a `State`, which then take turns. A loop's
/// body cannot ask for one, and throws Unsupported: take a key outside, and add the number of the step to its seed.
FERRULE_API RandomKey next_random_key(const Graph& graph, std::optional<std::uint64_t> seed = {});

/// Uniform u32 elements. Elements 4i to 4i + 3 are the block whose key is the seed and whose counter is
/// `offset * 2^64 + i`.
FERRULE_API Value random_bits(const RandomKey& key, const Extents& shape);
/// Floats that are uniform in [0, 1), as multiples of the type's spacing just under 1.
FERRULE_API Value random_uniform(const RandomKey& key, const Extents& shape, DType dtype = f32);
/// Floats that are normal, with mean 0 and deviation 1.
FERRULE_API Value random_normal(const RandomKey& key, const Extents& shape, DType dtype = f32);
/// Booleans, each true with the probability that the floats give.
FERRULE_API Value random_bernoulli(const RandomKey& key, const Value& probabilities);
/// For [..., classes] of unnormalised log-probabilities, [..., count] classes as i64, drawn with replacement.
FERRULE_API Value random_categorical(const RandomKey& key, const Value& logits, const Extent& count);

struct PhiloxResult {
    Value bits;
    /// The state after the last block that was used.
    Value state;
};

/// The generator with an explicit state of six u32: the counter, lowest word first, and then the key.
FERRULE_API PhiloxResult philox(const Value& state, const Extents& shape);

}  // namespace ferrule
