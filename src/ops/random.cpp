#include "ferrule/ops/random.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <random>

#include "base/dtype.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/lowering.hpp"
#include "ops/random_state.hpp"

namespace ferrule {
namespace {

using namespace ops;

using Block = std::array<Value, 4>;

Value low_word(const Value& x) {
    return cast(x, u32);
}

Value high_word(const Value& x) {
    return cast(shift_right(x, 32), u32);
}

Value from_words(const Value& low, const Value& high) {
    return cast(low, u64) | shift_left(cast(high, u64), 32);
}

/// Philox 4x32-10, of Salmon, Moraes, Dror and Shaw. The key and the halves of the counter are u64.
Block encrypt(const Value& key, const Value& low, const Value& high) {
    Block words{low_word(low), high_word(low), low_word(high), high_word(high)};
    for (std::uint32_t round = 0; round < 10; ++round) {
        const Value first = cast(words[0], u64) * 0xD2511F53U;
        const Value second = cast(words[2], u64) * 0xCD9E8D57U;
        words = {high_word(second) ^ words[1] ^ (low_word(key) + (round * 0x9E3779B9U)), low_word(second),
                 high_word(first) ^ words[3] ^ (high_word(key) + (round * 0xBB67AE85U)), low_word(first)};
    }
    return words;
}

Extent blocks_for(const Extents& shape, int elements_in_a_block) {
    return (ir::product(shape) + (elements_in_a_block - 1)) / elements_in_a_block;
}

Block draw(const RandomKey& key, const Extent& blocks) {
    for (const Value& part : {key.seed, key.offset}) {
        require((part.dtype() == u64 || part.dtype() == i64) && part.rank() == 0,
                "a seed or offset is one 64-bit integer of rank 0, not {} {}", to_string(part.dtype()),
                to_string(part.shape()));
    }
    return encrypt(cast(key.seed, u64), arange(key.seed.graph(), blocks, u64), cast(key.offset, u64));
}

/// Takes one element from each part in turn, until the shape is full.
Value interleave(const Values& parts, const Extents& shape) {
    return reshape(narrow(flatten(stack(parts, 1)), 0, 0, ir::product(shape)), shape);
}

int significand_bits(DType dtype) {
    require(is_float(dtype), "it gives floats, not {}", to_string(dtype));
    if (is_half(dtype)) return dtype == f16 ? 11 : 8;
    return dtype == f32 ? 24 : 53;
}

/// What each block gives for a shape: four fractions in [0, 1) as f32, or two as f64.
Values fractions(const RandomKey& key, const Extents& shape, DType dtype) {
    const int bits = significand_bits(dtype);
    const Block words = draw(key, blocks_for(shape, dtype == f64 ? 2 : 4));
    Values parts(words.begin(), words.end());
    if (dtype == f64) parts = {from_words(words[0], words[1]), from_words(words[2], words[3])};
    for (Value& part : parts) {
        part = cast(shift_right(part, bit_width(part.dtype()) - bits), arithmetic_type(dtype)) * std::ldexp(1.0, -bits);
    }
    return parts;
}

/// The graph's seed and count of calls, which the first use declares.
Value random_state(Graph graph) {
    const auto& state = detail::GraphAccess::state(graph);
    for (const detail::StateDeclaration& declared : state->states) {
        const ir::NamedValue& input = state->graph.inputs()[declared.input];
        if (input.name == random_state_name) return detail::GraphAccess::value(state, input.value);
    }
    std::random_device entropy;
    const std::vector<std::uint64_t> initial{std::uniform_int_distribution<std::uint64_t>()(entropy), 0};
    Value value = graph.input(std::string(random_state_name), u64, {2});
    declare_state(*state, state->graph.inputs().size() - 1, HostArray::copy_of(initial, {2}));
    graph.update(value, value + arange(graph, 2, u64));
    return value;
}

}  // namespace

bool ops::reads_random_state(const ir::Graph& graph, const ir::Node& node) {
    const auto state = std::ranges::find(graph.inputs(), random_state_name, &ir::NamedValue::name);
    return state != graph.inputs().end() && std::ranges::count(node.operands, state->value) > 0;
}

Value ops::fork_random_state(const Graph& graph) {
    const Value seed = slice(random_state(graph), 0, {.stop = 1});
    const Values words = split(cast(random_bits(next_random_key(graph, 0), {2}), u64), 0, {1, 1});
    return concat({seed, (words[0] * (std::uint64_t{1} << 32U)) + words[1]}, 0);
}

RandomKey next_random_key(const Graph& graph, std::optional<std::uint64_t> seed) {
    return named("next_random_key", graph, [&] {
        const Values words = split(random_state(graph), 0, {1, 1});
        // No other key of the graph is made from the value with this number.
        const std::uint64_t place = detail::GraphAccess::id(words[1]);
        return RandomKey{seed ? full(graph, u64, {}, *seed) : reshape(words[0], {}),
                         reshape(words[1], {}) + (place << 40U)};
    });
}

Value random_bits(const RandomKey& key, const Extents& shape) {
    return named("random_bits", key.seed, [&] {
        const Block words = draw(key, blocks_for(shape, 4));
        return interleave({words.begin(), words.end()}, shape);
    });
}

Value random_uniform(const RandomKey& key, const Extents& shape, DType dtype) {
    return named("random_uniform", key.seed,
                 [&] { return cast(interleave(fractions(key, shape, dtype), shape), dtype); });
}

Value random_normal(const RandomKey& key, const Extents& shape, DType dtype) {
    return named("random_normal", key.seed, [&] {
        Values parts = fractions(key, shape, is_half(dtype) ? f32 : dtype);
        // Box and Muller's transform.
        for (std::size_t i = 0; i < parts.size(); i += 2) {
            const Value radius = sqrt(-2 * log1p(-parts[i]));
            const Value angle = (parts[i + 1] - 0.5) * (2 * std::numbers::pi);
            parts[i] = radius * cos(angle);
            parts[i + 1] = radius * sin(angle);
        }
        return cast(interleave(parts, shape), dtype);
    });
}

Value random_bernoulli(const RandomKey& key, const Value& probabilities) {
    return named("random_bernoulli", probabilities, [&] {
        require_float(probabilities);
        const Value wide = widen(probabilities);
        return random_uniform(key, wide.shape(), wide.dtype()) < wide;
    });
}

Value random_categorical(const RandomKey& key, const Value& logits, const Extent& count) {
    return named("random_categorical", logits, [&] {
        require_float(logits);
        require_rank(logits, 1);
        const Value wide = expand_dims(widen(logits), {-2});
        const Value weights = exp(wide - max(wide, {-1}, {.keep_dims = true}));
        // A blocked scan may round upward at a class of weight 0, which must never be drawn.
        const Value totals = where(weights > 0, cumsum(weights, -1), 0);
        const Extents shape = joined(part(logits.shape(), 0, logits.rank() - 1), {count, 1});
        const Value levels = random_uniform(key, shape, wide.dtype()) * max(totals, {-1}, {.keep_dims = true});
        return min(where(totals > levels, coordinate(totals, -1), extent_value(logits.graph(), logits.extent(-1) - 1)),
                   {-1});
    });
}

PhiloxResult philox(const Value& state, const Extents& shape) {
    return named("philox", state, [&] {
        require(state.dtype() == u32 && state.shape() == Extents{6}, "the state is u32 [6], not {} {}",
                to_string(state.dtype()), to_string(state.shape()));
        const Values words = split(state, 0, Extents(6, 1));
        const Value start = from_words(words[0], words[1]);
        const auto advanced = [&](const Value& steps) {
            const Value low = start + steps;
            return std::pair(low, from_words(words[2], words[3]) + cast(low < start, u64));
        };
        const Extent blocks = blocks_for(shape, 4);
        const auto [low, high] = advanced(arange(state.graph(), blocks, u64));
        const Block bits = encrypt(from_words(words[4], words[5]), low, high);
        const auto [next_low, next_high] = advanced(extent_value(state.graph(), blocks, u64));
        return PhiloxResult{interleave({bits.begin(), bits.end()}, shape),
                            concat({low_word(next_low), high_word(next_low), low_word(next_high), high_word(next_high),
                                    words[4], words[5]},
                                   0)};
    });
}

}  // namespace ferrule
