#include "compiler/formulas/scattering.hpp"

#include <algorithm>
#include <bit>
#include <limits>
#include <span>

#include "compiler/formulas/sorting.hpp"
#include "ferrule/kernel.hpp"
#include "ferrule/ops.hpp"
#include "ops/lowering.hpp"
#include "ops/positions.hpp"
#include "ops/trace.hpp"

namespace ferrule::compiler {
namespace {

using namespace ops;

/// Comparing every index with every place is the faster way up to this many indices, or this many comparisons.
constexpr std::int64_t few_indices = 8;
constexpr double few_comparisons = 1 << 18;
/// Sorted updates are combined in blocks of this many, and so are those totals in turn. That bounds the steps of one
/// point, and the error of a sum, however many updates meet in one place.
constexpr int block_bits = 6;
constexpr std::int64_t block_size = 1 << block_bits;

/// One axis of a block of places.
struct Run {
    std::int64_t count;
    std::int64_t stride;
};

/// The axes, outermost first, of the block whose row-major order gives these places.
std::optional<std::vector<Run>> find_runs(std::vector<std::int64_t> places) {
    std::vector<Run> runs;
    while (places.size() > 1) {
        const std::int64_t stride = places[1] - places[0];
        const auto gap = std::ranges::adjacent_find(places, [&](auto a, auto b) { return b - a != stride; });
        const std::int64_t count = std::min(gap - places.begin() + 1, std::ssize(places));
        if (stride <= 0 || std::ssize(places) % count != 0) return std::nullopt;
        std::vector<std::int64_t> starts;
        for (std::int64_t i = 0; i < std::ssize(places); ++i) {
            if (i % count == 0) starts.push_back(places[i]);
            if (places[i] != starts.back() + (i % count * stride)) return std::nullopt;
        }
        runs.insert(runs.begin(), {count, stride});
        places = std::move(starts);
    }
    if (runs.empty() || runs.back().stride != 1) runs.push_back({1, 1});
    return runs;
}

/// Puts the elements along axis 1 at their places among zeros: inside each step of the first run, and then around it.
std::optional<Value> spread(const Value& elements, std::int64_t places, std::int64_t first, std::span<const Run> runs) {
    if (runs.empty()) return elements;
    const auto [count, stride] = runs[0];
    const std::int64_t start = first - (first % stride);
    const std::int64_t end = start + (count * stride);
    if (end > places) return std::nullopt;

    const Value steps = reshape(elements, {elements.extent(0) * count, -1, elements.extent(2)});
    const auto inner = spread(steps, stride, first - start, runs.subspan(1));
    if (!inner) return std::nullopt;
    return pad(reshape(*inner, {elements.extent(0), end - start, elements.extent(2)}), {start, 0}, {places - end, 0});
}

Value by_comparing(const Value& data, const Value& places, const Value& updates, std::optional<Op> op) {
    const Value hits = expand_dims(arange(data.graph(), data.extent(1)), {1}) == places;
    if (!op) {
        const Value last = max(where(hits, arange(data.graph(), places.extent(0), i32), -1), 1);
        return where(expand_dims(last, {1}) < 0, data, take(updates, last, 1));
    }
    const Value wide = expand_dims(widen(updates), {1});
    const Value terms = where(expand_dims(hits, {2}), wide, to_number(identity(*op, wide.dtype())));
    const Value totals = squeeze(emit(ir::Reduce{*op, {2}}, {terms}), {2});
    return narrow(map("scatter", *op, widen(data), totals), data.dtype());
}

/// For each number in [0, highest], how many of the sorted places are below it.
Value count_below(const Value& sorted, std::int64_t highest) {
    const std::int64_t count = sorted.extent(0).evaluate({});
    const std::int64_t top = std::bit_floor(static_cast<std::uint64_t>(count));
    return parallel_for_each({highest + 1}, [&](const Index& i) -> Scalar {
        Variable below = 0;
        loop_over(std::bit_width(static_cast<std::uint64_t>(count)), [&](const Scalar& bit) {
            const Scalar more = below + (top >> bit);
            below = where(more <= count && cast(sorted[more - 1], i64) < i[0], more, below);
        });
        return below;
    });
}

/// Combines each place with the terms from its start to the next place's.
Value combine_ranges(const Value& data, const Value& starts, const Value& terms, Op op) {
    Values levels{terms};
    for (std::int64_t count = terms.extent(1).evaluate({}) / block_size; count > 0; count /= block_size) {
        const Value blocks =
            reshape(narrow(levels.back(), 1, 0, count * block_size), {data.extent(0), count, block_size, -1});
        levels.push_back(squeeze(emit(ir::Reduce{op, {2}}, {blocks}), {2}));
    }
    return parallel_for_each(data.shape(), [&](const Index& i) -> Scalar {
        Variable total = data[i];
        Variable begin = starts[i[1]];
        Variable end = starts[i[1] + 1];
        // Each level takes what lies outside the range's whole blocks, and leaves those to the next.
        const std::function<void(std::size_t)> combine = [&](std::size_t level) {
            if_then(begin < end, [&] {
                const auto take_in = [&](const Scalar& k) {
                    total = ops::apply("scatter", op, {total, levels[level][{i[0], k, i[2]}]});
                };
                const Scalar first = (begin + (block_size - 1)) >> block_bits;
                const Scalar last = end >> block_bits;
                const Scalar head_end = minimum(first * block_size, end);
                loop_over(begin, head_end, take_in);
                loop_over(maximum(last * block_size, head_end), end, take_in);
                begin = first;
                end = last;
                if (level + 1 < levels.size()) combine(level + 1);
            });
        };
        combine(0);
        return total;
    });
}

Value by_sorting(const Value& data, const Value& places, const Value& updates, std::optional<Op> op) {
    const std::int64_t extent = data.extent(1).evaluate({});
    const Value keys = cast(clip(places, -1, extent), extent < std::numeric_limits<std::int32_t>::max() ? i32 : i64);
    const Value order = flatten(sorted_positions(expand_dims(keys, {0}), false, keys.extent(0).evaluate({})));
    const Value starts = count_below(take(keys, order), extent);
    if (op) return narrow(combine_ranges(widen(data), starts, widen(take(updates, order, 1)), *op), data.dtype());
    const Value ends = narrow(starts, 0, 1, extent);
    return where(expand_dims(narrow(starts, 0, 0, extent) == ends, {1}), data, take(updates, take(order, ends - 1), 1));
}

}  // namespace

Value scattered(const Value& data, const Value& indices, const Value& updates, std::optional<Op> op) {
    const std::int64_t count = indices.extent(0).evaluate({});
    const auto compared = static_cast<double>((op ? ir::product(data.shape()) : data.extent(1)).evaluate({}));
    const bool is_small = count <= few_indices || compared * static_cast<double>(count) <= few_comparisons;
    return (is_small ? by_comparing : by_sorting)(data, from_start(indices, data.extent(1)), updates, op);
}

std::optional<Value> scattered_as_views(const Value& data, const std::vector<std::int64_t>& indices,
                                        const Value& updates, std::optional<Op> op, const Extents& shape) {
    const std::int64_t extent = fixed(data.extent(1), "an extent");
    std::vector<std::int64_t> places;
    for (const std::int64_t index : indices) {
        if (index < -extent || index >= extent) return std::nullopt;
        places.push_back(index < 0 ? index + extent : index);
    }
    const std::optional<std::vector<Run>> runs = find_runs(places);
    const auto placed = runs ? spread(updates, extent, places[0], *runs) : std::nullopt;
    if (!placed) return std::nullopt;
    // The data is read once and in place, so the work of a chain of scatters adds up, and does not multiply.
    const Value each = full(data.graph(), boolean, {1, std::ssize(places), 1}, true);
    const Value inside = reshape(broadcast_to(spread(each, extent, places[0], *runs).value(), data.shape()), shape);
    const Value old = reshape(data, shape);
    return where(inside, op ? map("scatter", *op, old, reshape(*placed, shape)) : reshape(*placed, shape), old);
}

}  // namespace ferrule::compiler
