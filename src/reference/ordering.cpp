#include <algorithm>
#include <cmath>

#include "base/shape.hpp"
#include "reference/apply.hpp"
#include "reference/lanes.hpp"
#include "reference/offsets.hpp"
#include "reference/primitives.hpp"

namespace ferrule::reference {
namespace {

template <class Lane>
bool is_less(Lane a, Lane b) {
    return a < b || (std::isnan(b) && !std::isnan(a));
}

/// The position that each index names along an axis, or `outside`.
Offsets positions_of(const HostArray& indices, std::int64_t extent) {
    Offsets positions = to_lanes<std::int64_t>(indices);
    for (std::int64_t& position : positions) {
        // A u64 that reads as negative lies beyond the end.
        if (position < 0 && indices.dtype() != u64) position += extent;
        if (position < 0 || position >= extent) position = outside;
    }
    return positions;
}

}  // namespace

HostArray compute(const ir::Sort& sort, Operands operands, const Shape& shape) {
    const std::int64_t extent = operands[0].shape()[sort.axis];
    const std::int64_t count = shape[sort.axis];
    const std::int64_t stride = dense_strides(shape)[sort.axis];
    return with_lane(operands[0].dtype(), [&]<class Lane>(std::type_identity<Lane>) {
        const std::vector<Lane> keys = to_lanes<Lane>(operands[0]);
        std::vector<std::int64_t> result(element_count(shape));
        for (std::int64_t row = 0; row < std::ssize(keys) / extent; ++row) {
            const auto start = [&](std::int64_t length) { return (row / stride * stride * length) + (row % stride); };
            const std::int64_t first = start(extent);
            Offsets order = progression(extent, 1);
            std::ranges::stable_sort(order, [&](std::int64_t i, std::int64_t j) {
                if (sort.descending) std::swap(i, j);
                return is_less(keys[first + (i * stride)], keys[first + (j * stride)]);
            });
            for (std::int64_t i = 0; i < count; ++i) result[start(count) + (i * stride)] = order[i];
        }
        return HostArray::copy_of(result, shape);
    });
}

HostArray compute(const ir::Scatter& scatter, Operands operands, const Shape& shape) {
    const DType type = operands[0].dtype();
    const Shape strides = dense_strides(shape);
    std::vector<Offsets> axes;
    for (const int axis : all_axes(shape.size())) axes.push_back(progression(shape[axis], strides[axis]));
    axes[scatter.axis] = positions_of(operands[1], shape[scatter.axis]);
    for (std::int64_t& offset : axes[scatter.axis]) {
        if (offset != outside) offset *= strides[scatter.axis];
    }
    return with_lane(type, [&]<class Lane>(std::type_identity<Lane>) {
        std::vector<Lane> elements = to_lanes<Lane>(operands[0]);
        const std::vector<Lane> updates = to_lanes<Lane>(operands[2]);
        auto next = updates.begin();
        for_each_position(axes, [&](std::int64_t position) {
            const Lane update = *next++;
            if (position == outside) return;
            elements[position] =
                scatter.op ? static_cast<Lane>(apply(*scatter.op, elements[position], update, type)) : update;
        });
        return from_lanes(elements, type, shape);
    });
}

}  // namespace ferrule::reference
