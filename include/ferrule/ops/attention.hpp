#pragma once

#include <optional>

#include "ferrule/graph.hpp"

namespace ferrule {

struct AttentionOptions {
    /// Broadcasts to [..., heads, queries, keys]: booleans that are true where a query may look, or floats to add.
    std::optional<Value> mask{};
    /// Multiplies the scores. By default, `1 / sqrt(depth)`.
    std::optional<double> scale{};
    /// Lets query `i` look only at the keys up to `i + past`.
    bool causal = false;
    Extent past = 0;
    /// Unless it is 0, the scores become `softcap * tanh(scores / softcap)` before they are masked.
    double softcap = 0;
};

/// Scaled dot-product attention on tensors of [..., heads, length, depth]. Keys and values may have fewer heads, each
/// of which then serves a run of the queries' heads. A query that may look nowhere gives zeros.
FERRULE_API Value attention(const Value& queries, const Value& keys, const Value& values,
                            const AttentionOptions& options = {});

struct LinearAttentionOptions {
    /// The memory before the first step, [batch, heads, keys' depth, values' depth]. By default, zeros.
    std::optional<Value> memory{};
    /// Broadcasts to the keys. Before each step, every row of the memory is multiplied by the `exp` of its element.
    std::optional<Value> decay{};
    /// Broadcasts to [batch, heads, length, 1]. With it, the delta rule stores only this share of the difference
    /// between a value and what the memory already gives for its key.
    std::optional<Value> rate{};
    /// Multiplies the results. By default, `1 / sqrt(depth)`.
    std::optional<double> scale{};
};

struct LinearAttentionResult {
    Value output;
    /// After the last step, in the type that it had before.
    Value memory;
};

/// Attention by recurrence, on tensors of [batch, heads, length, depth]: each step adds the outer product of its key
/// and value to a memory, which its query then multiplies. Keys and values may have fewer heads, as for `attention`.
FERRULE_API LinearAttentionResult linear_attention(const Value& queries, const Value& keys, const Value& values,
                                                   const LinearAttentionOptions& options = {});

struct RotaryOptions {
    /// Pairs neighbouring elements, instead of those at the same place in the two halves.
    bool interleaved = false;
};

/// Rotates pairs of elements along the last axis. The cosines and sines have one element there for each pair, and
/// broadcast along the other axes. Elements beyond the pairs stay.
FERRULE_API Value rotary_embedding(const Value& x, const Value& cosines, const Value& sines,
                                   const RotaryOptions& options = {});

}  // namespace ferrule
