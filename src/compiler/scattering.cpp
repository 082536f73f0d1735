#include "compiler/scattering.hpp"

#include <algorithm>
#include <span>

#include "ferrule/ops.hpp"
#include "ops/lowering.hpp"
#include "ops/positions.hpp"

namespace ferrule::compiler {
namespace {

using namespace ops;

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

/// Cuts the places into the part that the first run spans and those around it, and goes on inside each of its steps.
std::optional<Value> embed(const Value& data, std::int64_t first, std::span<const Run> runs, const Value& updates,
                           std::optional<Op> op) {
    if (runs.empty()) return op ? map("scatter", *op, data, updates) : updates;
    const auto [count, stride] = runs[0];
    const std::int64_t places = fixed(data.extent(1), "an extent");
    const std::int64_t start = first - (first % stride);
    const std::int64_t end = start + (count * stride);
    if (end > places) return std::nullopt;

    const Value middle = narrow(data, 1, start, end - start);
    const Extents steps{data.extent(0) * count, -1, data.extent(2)};
    const auto inner = embed(reshape(middle, steps), first - start, runs.subspan(1), reshape(updates, steps), op);
    if (!inner) return std::nullopt;
    return concat({narrow(data, 1, 0, start), reshape(*inner, middle.shape()), narrow(data, 1, end, places - end)}, 1);
}

}  // namespace

/// Compares every index with every place.
Value scattered(const Value& data, const Value& indices, const Value& updates, std::optional<Op> op) {
    const Value hits = expand_dims(arange(data.graph(), data.extent(1)), {1}) == from_start(indices, data.extent(1));
    if (!op) {
        const Value last = max(where(hits, arange(data.graph(), indices.extent(0), i32), -1), 1);
        return where(expand_dims(last, {1}) < 0, data, take(updates, last, 1));
    }
    const Value wide = expand_dims(widen(updates), {1});
    const Value terms = where(expand_dims(hits, {2}), wide, to_number(identity(*op, wide.dtype())));
    const Value totals = squeeze(emit(ir::Reduce{*op, {2}}, {terms}), {2});
    return narrow(map("scatter", *op, widen(data), totals), data.dtype());
}

std::optional<Value> scattered_as_views(const Value& data, const std::vector<std::int64_t>& indices,
                                        const Value& updates, std::optional<Op> op) {
    const std::int64_t extent = fixed(data.extent(1), "an extent");
    std::vector<std::int64_t> places;
    for (const std::int64_t index : indices) {
        if (index < -extent || index >= extent) return std::nullopt;
        places.push_back(index < 0 ? index + extent : index);
    }
    const std::optional<std::vector<Run>> runs = find_runs(places);
    return runs ? embed(data, places[0], *runs, updates, op) : std::nullopt;
}

}  // namespace ferrule::compiler
