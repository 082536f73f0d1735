#include <algorithm>

#include "ferrule/ops.hpp"
#include "onnx/table.hpp"
#include "ops/lowering.hpp"
#include "ops/unrolled.hpp"

namespace ferrule::onnx {
namespace {

Combine read_combine(Call& c) {
    return c.choice<Combine>("reduction", {{"none", Combine::replace},
                                           {"add", Combine::add},
                                           {"mul", Combine::mul},
                                           {"min", Combine::min},
                                           {"max", Combine::max}});
}

void import_scatter_elements(Call& c) {
    c.give(scatter_along_axis(c[0], c[1], c[2], c.axis("axis", 0), read_combine(c)));
}

void import_tensor_scatter(Call& c) {
    const Value starts = c.has(2) ? ops::along(c[2], 0, c[0].rank()) : full(c.graph(), i64, {}, 0);
    c.give(update_slice(c[0], c[1], starts, c.axis("axis", -2),
                        {.wrap = c.choice<bool>("mode", {{"linear", false}, {"circular", true}})}));
}

void import_reverse_sequence(Call& c) {
    c.give(reverse_subsequences(c[0], ops::along(c[1], c.axis("batch_axis", 1), c[0].rank()), c.axis("time_axis", 0)));
}

void import_top_k(Call& c) {
    // An order is always allowed.
    c.ignore("sorted");
    const Extent k = c.opset() >= 10 ? c.extent(1) : c.integer("k");
    const auto [values, indices] = top_k(c[0], k, c.axis("axis", -1), {.smallest = !c.flag("largest", true)});
    c.give(values);
    c.give(indices);
}

Value numbers_value(Call& c, std::span<const std::int64_t> numbers) {
    return ops::constant(c.graph(), HostArray::copy_of(Shape(numbers.begin(), numbers.end()), {std::ssize(numbers)}));
}

/// How often each row of `grams`, [count, n], occurs in each row of `x` with up to `skips` tokens between its own.
Value count_grams(const Value& x, const Value& grams, std::int64_t n, std::int64_t skips) {
    const std::int64_t most = n == 1 || skips == 0 ? 1 : ops::unrolled(skips) + 1;
    Value counts = full(x.graph(), f32, {x.extent(0), grams.extent(0)}, 0);
    for (std::int64_t spacing = 1; spacing <= most; ++spacing) {
        const Extent places = Extent::max(x.extent(1) - ((n - 1) * spacing), 0);
        const Value positions = ops::along(arange(x.graph(), places), 0, 2) + (arange(x.graph(), n) * spacing);
        const Value matches = all(expand_dims(take(x, positions, 1), {1}) == expand_dims(grams, {1}), -1);
        counts = counts + sum(cast(matches, f32), -1);
    }
    return counts;
}

/// The count of each n-gram of the pool, as [batch, n-grams].
Value count_pool(Call& c, const Value& x) {
    require<Unsupported>(!c.has("pool_strings"), "strings are not supported");
    const Shape pool = c.integers("pool_int64s");
    const std::int64_t shortest = c.integer("min_gram_length");
    const std::int64_t longest = c.integer("max_gram_length");
    const std::int64_t skips = c.integer("max_skip_count");
    Shape starts = c.integers("ngram_counts");
    starts.push_back(std::ssize(pool));
    require(starts[0] >= 0 && std::ranges::is_sorted(starts), "its ngram_counts do not divide its pool");
    std::vector<Value> counts;
    for (std::int64_t n = 1; n < std::ssize(starts); ++n) {
        const std::int64_t length = starts[n] - starts[n - 1];
        const Value grams = reshape(numbers_value(c, std::span(pool).subspan(starts[n - 1], length)), {length / n, n});
        counts.push_back(n >= shortest && n <= longest ? count_grams(x, grams, n, skips)
                                                       : full(c.graph(), f32, {x.extent(0), length / n}, 0));
    }
    return concat(counts, 1);
}

void import_tf_idf(Call& c) {
    const Value x = cast(c[0].rank() == 1 ? expand_dims(c[0], {0}) : c[0], i64);
    const Shape places = c.integers("ngram_indexes");
    require(x.rank() == 2 && !places.empty(), "it needs an input of 1 or 2 axes, and at least one n-gram");
    const Value nothing = full(c.graph(), f32, {x.extent(0), Extent(std::ranges::max(places)) + 1}, 0);
    const Value counts = scatter(nothing, numbers_value(c, places), count_pool(c, x), 1, Combine::add);

    enum class Mode : std::uint8_t { tf, idf, both };
    const auto mode = c.choice<Mode>("mode", {{"TF", Mode::tf}, {"IDF", Mode::idf}, {"TFIDF", Mode::both}});
    const std::vector<float> weights = c.reals("weights");
    Value result = mode == Mode::idf ? minimum(counts, 1) : counts;
    if (mode != Mode::tf && !weights.empty())
        result = result * ops::constant(c.graph(), HostArray::copy_of(weights, {std::ssize(weights)}));
    c.give(c[0].rank() == 1 ? squeeze(result, {0}) : result);
}

}  // namespace

Rows indexing_rows() {
    return {
        {"Gather", [](Call& c) { c.give(take(c[0], c[1], c.axis("axis", 0))); }},
        {"GatherElements", [](Call& c) { c.give(take_along_axis(c[0], c[1], c.axis("axis", 0))); }},
        {"GatherND", [](Call& c) { c.give(gather_nd(c[0], c[1], c.axis("batch_dims", 0))); }},
        {"ReverseSequence", import_reverse_sequence},
        {"Scatter", import_scatter_elements},
        {"ScatterElements", import_scatter_elements},
        {"ScatterND", [](Call& c) { c.give(scatter_nd(c[0], c[1], c[2], read_combine(c))); }},
        {"TensorScatter", import_tensor_scatter},
        {"TfIdfVectorizer", import_tf_idf},
        {"TopK", import_top_k},
    };
}

}  // namespace ferrule::onnx
