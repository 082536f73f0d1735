#include "ferrule/ops/scatter.hpp"

#include <limits>

#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ops/lowering.hpp"
#include "ops/positions.hpp"

namespace ferrule {
namespace {

using namespace ops;

std::optional<Op> to_op(Combine combine) {
    switch (combine) {
    case Combine::add: return Op::add;
    case Combine::mul: return Op::mul;
    case Combine::min: return Op::min;
    case Combine::max: return Op::max;
    case Combine::replace: break;
    }
    return std::nullopt;
}

/// Writes to the leading axes of `x`, with one coordinate for each.
Value scatter_at(const Value& x, const Values& coordinates, const Value& updates, Combine combine) {
    const int count = static_cast<int>(coordinates.size());
    Value position = full(x.graph(), i64, {}, 0);
    Value inside = full(x.graph(), boolean, {}, true);
    for (int axis = 0; axis < count; ++axis) {
        const Value extent = extent_value(x.graph(), x.extent(axis));
        const Value coordinate = from_start(coordinates[axis], x.extent(axis));
        inside = inside & (coordinate >= 0) & (coordinate < extent);
        position = (position * extent) + coordinate;
    }
    position = where(inside, position, std::numeric_limits<std::int64_t>::max());
    return reshape(scatter(flatten(x, 0, count - 1), position, updates, 0, combine), x.shape());
}

}  // namespace

Value scatter(const Value& x, const Value& indices, const Value& updates, int axis, Combine combine) {
    return named("scatter", x, [&] {
        const int chosen = normalize_axis(axis, x.rank());
        const Extents taken =
            joined(joined(part(x.shape(), 0, chosen), indices.shape()), part(x.shape(), chosen + 1, x.rank()));
        return emit(ir::Scatter{chosen, to_op(combine)}, {x, indices, broadcast_to(updates, taken)});
    });
}

Value scatter_along_axis(const Value& x, const Value& indices, const Value& updates, int axis, Combine combine) {
    return named("scatter_along_axis", x, [&] {
        require(x.rank() == indices.rank(), "the tensor has {} axes but the indices {}", x.rank(), indices.rank());
        const int chosen = normalize_axis(axis, x.rank());
        Values coordinates;
        for (const int other : all_axes(x.rank())) {
            require(other == chosen || (x.extent(other) - indices.extent(other)).number().value_or(0) >= 0,
                    "the indices are longer than the tensor along axis {}", other);
            coordinates.push_back(other == chosen ? indices : coordinate(indices, other));
        }
        return scatter_at(x, coordinates, updates, combine);
    });
}

Value scatter_nd(const Value& x, const Value& indices, const Value& updates, Combine combine) {
    return named("scatter_nd", x, [&] {
        require_rank(indices, 1);
        const std::int64_t length = fixed(indices.extent(-1), "the length of a tuple of coordinates");
        require(length > 0 && length <= x.rank(), "tuples of {} coordinates do not fit {} axes", length, x.rank());
        Values coordinates;
        for (int i = 0; i < length; ++i) {
            coordinates.push_back(squeeze(narrow(indices, indices.rank() - 1, i, 1), {-1}));
        }
        return scatter_at(x, coordinates, updates, combine);
    });
}

}  // namespace ferrule
