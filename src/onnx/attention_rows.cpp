#include <limits>

#include "ferrule/ops.hpp"
#include "onnx/table.hpp"
#include "ops/attention_stages.hpp"
#include "ops/lowering.hpp"

namespace ferrule::onnx {
namespace {

/// [batch, length, heads * depth] as [batch, heads, length, depth]. A tensor of rank 4 has that form already.
Value split_heads(Call& c, const Value& x, std::string_view attribute) {
    c.ignore(attribute);
    if (x.rank() == 4) return x;
    const std::int64_t heads = c.integer(attribute);
    require(x.rank() == 3, "its inputs need 3 or 4 axes");
    return transpose(reshape(x, {x.extent(0), x.extent(1), heads, x.extent(2) / heads}), 1, 2);
}

Value join_heads(const Value& x, const Value& like) {
    return like.rank() == 4 ? x : flatten(transpose(x, 1, 2), 2);
}

std::optional<Value> read_attention_mask(Call& c, const Extent& keys) {
    std::optional<Value> mask = c.optional(3);
    const bool adds = mask && mask->dtype() != boolean;
    const Number hidden = adds ? Number(-std::numeric_limits<double>::infinity()) : Number(false);
    if (adds) mask = cast(*mask, c[0].dtype());
    // In opset 23 a mask only broadcasts. Later, one that is too short hides the remaining keys.
    if (mask && c.opset() >= 24) mask = pad(*mask, {0}, {keys - mask->extent(-1)}, {.fill = hidden});
    if (!c.has(6)) return mask;
    const Value present = arange(c.graph(), keys) < ops::along(c[6], 0, 4);
    return mask ? where(present, *mask, hidden) : present;
}

void import_attention(Call& c) {
    c.ignore("softmax_precision");
    const Value queries = split_heads(c, c[0], "q_num_heads");
    Value keys = split_heads(c, c[1], "kv_num_heads");
    Value values = split_heads(c, c[2], "kv_num_heads");
    if (c.has(4)) keys = concat({c[4], keys}, 2);
    if (c.has(5)) values = concat({c[5], values}, 2);
    const AttentionOptions options{.mask = read_attention_mask(c, keys.extent(2)),
                                   .scale = c.has("scale") ? std::optional(c.real("scale")) : std::nullopt,
                                   .causal = c.flag("is_causal"),
                                   .past = c.has(4) ? c[4].extent(2) : 0,
                                   .softcap = c.real("softcap", 0)};
    const std::int64_t stage = c.integer("qk_matmul_output_mode", 0);
    require(stage >= 0 && stage < 4, "qk_matmul_output_mode is {}, not 0 to 3", stage);
    c.give(cast(join_heads(attention(queries, keys, values, options), c[0]), queries.dtype()));
    c.give(keys);
    c.give(values);
    if (c.output_count() > 3) c.give(cast(ops::attention_stages(queries, keys, options).at(stage), queries.dtype()));
}

void import_flex_attention(Call& c) {
    require(c[0].rank() == 4 && c[1].rank() == 4 && c[2].rank() == 4, "its inputs need 4 axes");
    const DType precision = c.dtype("softmax_precision", c[0].dtype() == f64 ? f64 : f32);
    const auto modified = [&](std::string_view name, const Value& x) {
        if (!c.has(name)) return x;
        const std::vector<Value> results = as_tensors(c.run(name, {x}), "a result of its graph");
        require(results.size() == 1, "its {} has {} outputs, not 1", name, results.size());
        return broadcast_to(results[0], x.shape());
    };
    const AttentionOptions options{.scale = c.has("scale") ? std::optional(c.real("scale")) : std::nullopt};
    const Value scores = modified("score_mod", cast(ops::attention_stages(c[0], c[1], options)[0], precision));
    const Value weights = modified("prob_mod", softmax(scores));
    const Value values = repeat(cast(c[2], precision), {1, c[0].extent(1) / c[2].extent(1), 1, 1});
    c.give(cast(matmul(weights, values), c[2].dtype()));
}

void import_linear_attention(Call& c) {
    require<Unsupported>(c.integer("v_num_heads", 0) == 0, "v_num_heads is not supported");
    c.ignore("chunk_size");
    const auto [decays, corrects] = c.choice<std::pair<bool, bool>>("update_rule", {{"gated_delta", {true, true}},
                                                                                    {"linear", {false, false}},
                                                                                    {"gated", {true, false}},
                                                                                    {"delta", {false, true}}});
    const auto by_head = [&](std::size_t index) { return split_heads(c, c[index], "kv_num_heads"); };
    LinearAttentionOptions options{.memory = c.optional(3)};
    if (decays) options.decay = by_head(4);
    if (corrects) options.rate = expand_dims(transpose(c[5]), {-1});
    if (c.real("scale", 0) != 0) options.scale = c.real("scale");
    const auto [output, memory] =
        linear_attention(split_heads(c, c[0], "q_num_heads"), by_head(1), by_head(2), options);
    c.give(join_heads(output, c[0]));
    c.give(memory);
}

void import_rotary_embedding(Call& c) {
    const Value x = split_heads(c, c[0], "num_heads");
    const std::int64_t given = c.integer("rotary_embedding_dim", 0);
    const Extent pairs = (given != 0 ? Extent(given) : x.extent(3)) / 2;
    const auto table = [&](const Value& all) {
        const Value rows = expand_dims(c.has(3) ? take(all, c[3]) : all, {1});
        return ops::narrow(rows, rows.rank() - 1, 0, pairs);
    };
    c.give(join_heads(rotary_embedding(x, table(c[1]), table(c[2]), {.interleaved = c.flag("interleaved")}), c[0]));
}

}  // namespace

Rows attention_rows() {
    return {
        {"Attention", import_attention},
        {"LinearAttention", import_linear_attention},
        {"RotaryEmbedding", import_rotary_embedding},
        {"ai.onnx.preview.FlexAttention", import_flex_attention},
    };
}

}  // namespace ferrule::onnx
