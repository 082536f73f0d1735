#include "ferrule/ops/indexing.hpp"

#include <limits>

#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ops/lowering.hpp"
#include "ops/positions.hpp"

namespace ferrule {

Value ops::from_start(const Value& indices, const Extent& extent) {
    require(is_integer(indices.dtype()), "the indices are {}, not integers", to_string(indices.dtype()));
    constexpr auto highest = std::numeric_limits<std::int64_t>::max();
    const Value wide = cast(indices.dtype() == u64 ? minimum(indices, highest) : indices, i64);
    return where(wide < 0, wide + extent_value(indices.graph(), extent), wide);
}

namespace {

using namespace ops;

Value in_range(const Value& indices, const Extent& extent) {
    return clip(from_start(indices, extent), 0, extent_value(indices.graph(), extent - 1));
}

/// Takes from the leading axes of `x`, with one coordinate for each.
Value take_at(const Value& x, const Values& coordinates) {
    Value position = coordinates[0];
    const int count = static_cast<int>(coordinates.size());
    for (int axis = 1; axis < count; ++axis) {
        position = (position * extent_value(x.graph(), x.extent(axis))) + coordinates[axis];
    }
    return take(flatten(x, 0, count - 1), position);
}

/// How far above the main diagonal each element of a matrix lies.
Value diagonal_of(const Value& x) {
    require_rank(x, 2);
    return coordinate(x, -1) - coordinate(x, -2);
}

}  // namespace

Value take(const Value& x, const Value& indices, int axis) {
    return named("take", x, [&] { return emit(ir::Gather{normalize_axis(axis, x.rank())}, {x, indices}); });
}

Value take_along_axis(const Value& x, const Value& indices, int axis) {
    return named("take_along_axis", x, [&] {
        require(x.rank() == indices.rank(), "the tensor has {} axes but the indices {}", x.rank(), indices.rank());
        const int chosen = normalize_axis(axis, x.rank());
        Value reached = x;
        Values coordinates;
        for (const int other : all_axes(x.rank())) {
            if (other != chosen) reached = narrow(reached, other, 0, indices.extent(other));
            coordinates.push_back(other == chosen ? in_range(indices, x.extent(axis)) : coordinate(indices, other));
        }
        return take_at(reached, coordinates);
    });
}

Value gather_nd(const Value& x, const Value& indices, int batch_axes) {
    return named("gather_nd", x, [&] {
        require(batch_axes >= 0 && batch_axes < indices.rank(), "indices with {} axes cannot have {} batch axes",
                indices.rank(), batch_axes);
        const std::int64_t length = fixed(indices.extent(-1), "the length of a tuple of coordinates");
        require(length > 0 && batch_axes + length <= x.rank(), "tuples of {} coordinates do not fit {} axes", length,
                x.rank() - batch_axes);
        const auto component = [&](int i) { return squeeze(narrow(indices, indices.rank() - 1, i, 1), {-1}); };
        Values coordinates;
        for (int axis = 0; axis < batch_axes; ++axis) {
            coordinates.push_back(along(arange(x.graph(), x.extent(axis)), axis, indices.rank() - 1));
        }
        for (int i = 0; i < length; ++i) coordinates.push_back(in_range(component(i), x.extent(batch_axes + i)));
        return take_at(x, coordinates);
    });
}

Value one_hot(const Value& indices, const Extent& depth, int axis) {
    return named("one_hot", indices, [&] {
        return expand_dims(from_start(indices, depth), {axis}) ==
               along(arange(indices.graph(), depth), axis, indices.rank() + 1);
    });
}

Value reverse_subsequences(const Value& x, const Value& lengths, int axis) {
    return named("reverse_subsequences", x, [&] {
        const Value count = minimum(cast(lengths, i64), extent_value(x.graph(), x.extent(axis)));
        const Value step = coordinate(x, axis);
        return take_along_axis(x, broadcast_to(where(step < count, count - 1 - step, step), x.shape()), axis);
    });
}

Value update_slice(const Value& x, const Value& update, const Value& starts, int axis,
                   const UpdateSliceOptions& options) {
    return named("update_slice", x, [&] {
        Extents shape = x.shape();
        shape[normalize_axis(axis, x.rank())] = update.extent(axis);
        if (update.extent(axis) == 0) return x;
        Value source = coordinate(x, axis) - cast(starts, i64);
        if (options.wrap) source = mod(source, extent_value(x.graph(), x.extent(axis)));
        const Value written = (source >= 0) & (source < extent_value(x.graph(), update.extent(axis)));
        return where(written, take_along_axis(broadcast_to(update, shape), broadcast_to(source, x.shape()), axis), x);
    });
}

Value tril(const Value& x, const Operand& diagonal) {
    return named("tril", x, [&] { return where(diagonal_of(x) <= diagonal, x, 0); });
}

Value triu(const Value& x, const Operand& diagonal) {
    return named("triu", x, [&] { return where(diagonal_of(x) >= diagonal, x, 0); });
}

}  // namespace ferrule
