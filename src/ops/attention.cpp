#include "ferrule/ops/attention.hpp"

#include <limits>

#include "ferrule/ops/activation.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/indexing.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/matmul.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "graph/infer.hpp"
#include "ops/attention_stages.hpp"
#include "ops/lowering.hpp"

namespace ferrule {

using namespace ops;

namespace {

constexpr double masked_score = -std::numeric_limits<double>::infinity();

/// Keys or values with a head for each of the queries'.
Value for_each_head(const Value& x, const Value& queries) {
    require_rank(x, 3);
    if (x.extent(-3) == queries.extent(-3)) return x;
    Extents counts(x.rank(), 1);
    counts[x.rank() - 3] = queries.extent(-3) / x.extent(-3);
    if (!ir::may_equal(x.extent(-3) * counts[x.rank() - 3], queries.extent(-3))) {
        fail("{} heads of queries cannot share {} of keys and values", to_string(queries.extent(-3)),
             to_string(x.extent(-3)));
    }
    return repeat(x, counts);
}

Value masked(Value scores, const AttentionOptions& options) {
    if (options.mask) {
        const Value mask = broadcast_to(*options.mask, scores.shape());
        scores = mask.dtype() == boolean ? where(mask, scores, masked_score) : scores + widen(mask);
    }
    if (!options.causal) return scores;
    const Value newest = coordinate(scores, -2) + extent_value(scores.graph(), options.past);
    return where(coordinate(scores, -1) <= newest, scores, masked_score);
}

/// False if every query is sure to see a key. A plain name is taken for the length of a cache, which is not negative.
bool may_hide_all_keys(const AttentionOptions& options) {
    return options.mask || (options.causal && !options.past.name() && options.past.number().value_or(-1) < 0);
}

}  // namespace

std::array<Value, 4> ops::attention_stages(const Value& queries, const Value& keys, const AttentionOptions& options) {
    require_rank(queries, 3);
    // Scaling first keeps the products of halves from overflowing.
    const Value scaled = float_formula("attention", queries, [&](const Value& q) {
        return options.scale ? q * *options.scale : q * rsqrt(extent_value(q.graph(), q.extent(-1), q.dtype()));
    });
    const Value products = widen(matmul(scaled, transpose(for_each_head(keys, queries))));
    const Value capped = options.softcap == 0 ? products : tanh(products / options.softcap) * options.softcap;
    const Value scores = masked(capped, options);
    Value weights = softmax(scores);
    if (may_hide_all_keys(options)) weights = where(max(scores, -1, {.keep_dims = true}) == masked_score, 0, weights);
    return {products, capped, scores, weights};
}

Value attention(const Value& queries, const Value& keys, const Value& values, const AttentionOptions& options) {
    Values operands{queries, keys, values};
    if (options.mask) operands.push_back(*options.mask);
    return composite("attention", operands, [&](const Values& in) {
        AttentionOptions inner = options;
        if (options.mask) inner.mask = in[3];
        const Value weights = cast(attention_stages(in[0], in[1], inner).back(), values.dtype());
        return matmul(weights, for_each_head(in[2], in[0]));
    });
}

Value rotary_embedding(const Value& x, const Value& cosines, const Value& sines, const RotaryOptions& options) {
    return float_formula("rotary_embedding", x, [&](const Value& v) {
        const Extent pairs = cosines.extent(-1);
        const int last = normalize_axis(-1, v.rank());
        const std::int64_t step = options.interleaved ? 2 : 1;
        const Value a = narrow(v, last, 0, pairs, step);
        const Value b = narrow(v, last, options.interleaved ? Extent(1) : pairs, pairs, step);
        const Value c = broadcast_to(widen(cosines), a.shape());
        const Value s = broadcast_to(widen(sines), a.shape());
        const Value turned = flatten(stack({(a * c) - (b * s), (a * s) + (b * c)}, options.interleaved ? -1 : -2), -2);
        const Extent rest = v.extent(-1) - (pairs * 2);
        return rest == 0 ? turned : concat({turned, narrow(v, last, pairs * 2, rest)}, -1);
    });
}

}  // namespace ferrule
