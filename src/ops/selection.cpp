#include "ferrule/ops/selection.hpp"

#include <limits>

#include "ferrule/ops.hpp"
#include "ops/regions.hpp"

// As much as possible is done at the operand's full size, before the count is read, so that one plan serves any count.

namespace ferrule {
namespace {

using namespace ops;

Value as_vector(const Value& x) {
    return reshape(x, {ir::product(x.shape())});
}

/// The positions at which a vector of booleans is true.
Value positions_of(const Value& mask) {
    const Graph graph = mask.graph();
    const Extent size = mask.extent(0);
    const Value ones = cast(mask, i64);
    const Value places = where(mask, cumsum(ones, 0) - 1, extent_value(graph, size));
    const Value packed = scatter(full(graph, i64, {size}, 0), places, arange(graph, size));
    return narrow(packed, 0, 0, to_extent(sum(ones)));
}

/// The order of a matrix's rows as words, by a stable sort on each column from the last to the first.
Value order_of_rows(const Value& rows) {
    if (rows.extent(1) == 1) return argsort(squeeze(rows, {1}), 0);
    const auto by_column = [](const Values& order, const Values& column) {
        return LoopResult{{take(order[0], argsort(take(column[0], order[0]), 0))}};
    };
    const Value start = arange(rows.graph(), rows.extent(0));
    return loop(rows.extent(1), {start}, by_column, {.sequences = {transpose(rows)}, .reverse = true}).carried[0];
}

/// For a permutation, where each number stands in it.
Value inverse_of(const Value& order) {
    return scatter(full_like(order, 0), order, arange(order.graph(), order.extent(0)));
}

struct Corners {
    Value low;
    Value high;

    Value area() const { return prod(high - low, -1); }
};

Corners corners_of(const Value& boxes, BoxFormat format) {
    const Values halves = split(boxes, -1, {2, 2});
    if (format == BoxFormat::corners) return {minimum(halves[0], halves[1]), maximum(halves[0], halves[1])};
    return {halves[0] - (halves[1] / 2), halves[0] + (halves[1] / 2)};
}

/// Of boxes [batch, 1, n, 2] and [batch, classes, 1, 2]. Boxes that only touch, or have no area, give 0.
Value intersection_over_union(const Corners& a, const Corners& b) {
    const Value shared = prod(relu(minimum(a.high, b.high) - maximum(a.low, b.low)), -1);
    return where(shared > 0, shared / (a.area() + b.area() - shared), 0);
}

}  // namespace

Value nonzero(const Value& x) {
    return named("nonzero", x, [&] {
        Value rest = positions_of(as_vector(cast(x, boolean)));
        if (x.rank() == 0) return full(x.graph(), i64, {rest.extent(0), 0}, 0);
        Values coordinates(x.rank(), rest);
        for (int axis = x.rank() - 1; axis > 0; --axis) {
            const Value extent = extent_value(x.graph(), x.extent(axis));
            const Value outer = rest / extent;
            coordinates[axis] = rest - (outer * extent);
            rest = outer;
        }
        coordinates[0] = rest;
        return stack(coordinates, 1);
    });
}

Value compress(const Value& x, const Value& keep, int axis) {
    return named("compress", x, [&] {
        require(keep.rank() == 1 && keep.dtype() == boolean, "it needs a vector of booleans");
        return take(x, positions_of(slice(keep, 0, {.stop = x.extent(axis)})), axis);
    });
}

UniqueResult unique(const Value& x, const UniqueOptions& options) {
    return named("unique", x, [&] {
        const Value items = options.axis ? x : as_vector(x);
        const int axis = normalize_axis(options.axis.value_or(0), items.rank());
        Axes axis_first = all_axes(items.rank());
        std::rotate(axis_first.begin(), axis_first.begin() + axis, axis_first.begin() + axis + 1);
        const Value moved = permute(items, axis_first);
        const Extent count = items.extent(axis);
        const Value rows = reshape(moved, {count, ir::product(part(moved.shape(), 1, moved.rank()))});

        const Value order = order_of_rows(rows);
        const Value place = arange(x.graph(), count);
        const Value sorted = take(rows, order);
        const Value is_first = (place == 0) | any(sorted != take(sorted, place - 1), 1);
        const Value starts = positions_of(is_first);
        const Value ends =
            narrow(concat({starts, reshape(extent_value(x.graph(), count), {1})}, 0), 0, 1, starts.extent(0));
        Value first = take(order, starts);
        Value inverse = take(cumsum(cast(is_first, i64), 0) - 1, inverse_of(order));
        Value counts = ends - starts;
        if (!options.sorted) {
            const Value by_appearance = argsort(first, 0);
            first = take(first, by_appearance);
            counts = take(counts, by_appearance);
            inverse = take(inverse_of(by_appearance), inverse);
        }
        return UniqueResult{take(items, first, axis), first, inverse, counts};
    });
}

Value non_max_suppression(const Value& boxes, const Value& scores, const SuppressionOptions& options) {
    return named("non_max_suppression", boxes, [&] {
        require_float(boxes);
        require_float(scores);
        if (boxes.rank() != 3 || scores.rank() != 3 || boxes.extent(2).number().value_or(4) != 4) {
            fail("it needs boxes [batch, n, 4] and scores [batch, classes, n], not {} and {}", to_string(boxes.shape()),
                 to_string(scores.shape()));
        }
        const Graph graph = boxes.graph();
        const auto number = [](const Operand& operand, const Value& like) {
            return cast(reshape(to_value(operand, like), {}), like.dtype());
        };
        // One more box, which is never a candidate, gives every class a best one.
        const auto extended = [](const Value& x) { return pad(x, {0}, {1}); };
        const Value wide = widen(scores);
        const Value eligible = options.min_score ? wide > number(*options.min_score, wide) : ~isnan(wide);
        const Value ranking = extended(maximum(wide, std::numeric_limits<float>::lowest()));
        const Value listed = reshape(widen(boxes), {scores.extent(0), 1, scores.extent(2), 4});
        const Corners all_boxes = corners_of(pad(listed, {0, 0}, {1, 0}), options.format);
        const Value none_yet = full(graph, i64, {}, 0);
        const Value most = number(options.max_per_class.value_or(std::numeric_limits<std::int64_t>::max()), none_yet);

        // Each step takes the best remaining box of every class, and drops those that overlap it.
        const auto goes_on = [&](const Values& carried) { return any(carried[1]) & (carried[0] < most); };
        const auto step = [&](const Values& carried) {
            const Value& remaining = carried[1];
            const Value best =
                argmax(where(remaining, ranking, -std::numeric_limits<float>::infinity()), 2, {.keep_dims = true});
            const auto of_best = [&](const Value& corner) {
                return expand_dims(gather_nd(squeeze(corner, {1}), best, 1), {2});
            };
            const Value overlap = intersection_over_union(all_boxes, {of_best(all_boxes.low), of_best(all_boxes.high)});
            const Value stays = (overlap <= number(options.max_overlap, overlap)) & (coordinate(remaining, 2) != best);
            return LoopResult{{carried[0] + 1, broadcast_to(remaining & stays, remaining.shape())},
                              {where(any(remaining, 2), squeeze(best, {2}), -1)}};
        };
        const Value chosen = permute(while_loop({none_yet, extended(eligible)}, goes_on, step).stacked[0], {1, 2, 0});
        const Value found = nonzero(chosen >= 0);
        return concat({narrow(found, 1, 0, 2), expand_dims(gather_nd(chosen, found), {1})}, 1);
    });
}

}  // namespace ferrule
