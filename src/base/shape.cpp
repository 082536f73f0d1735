#include "base/shape.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <ranges>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ferrule {

std::int64_t element_count(const Shape& shape) {
    // Leaves room to count the bytes of the widest element.
    constexpr std::int64_t limit = std::numeric_limits<std::int64_t>::max() / 16;
    std::int64_t count = 1;
    bool empty = false;
    for (const std::int64_t extent : shape) {
        if (extent < 0) fail("the shape {} has a negative extent", to_string(shape));
        if (extent > limit / count) fail("the shape {} has too many elements", to_string(shape));
        count *= std::max<std::int64_t>(extent, 1);
        empty |= extent == 0;
    }
    return empty ? 0 : count;
}

std::string to_string(const Shape& shape) {
    return "[" + join(shape, ", ") + "]";
}

int normalize_axis(std::int64_t axis, std::size_t rank) {
    const auto count = static_cast<std::int64_t>(rank);
    require(axis >= -count && axis < count, "axis {} is out of range for a tensor of rank {}", axis, rank);
    return static_cast<int>(axis < 0 ? axis + count : axis);
}

Axes all_axes(std::size_t rank) {
    Axes axes(rank);
    std::iota(axes.begin(), axes.end(), 0);
    return axes;
}

bool is_permutation(const Axes& order, std::size_t rank) {
    return std::ranges::is_permutation(order, all_axes(rank));
}

Axes inverse(const Axes& order) {
    Axes result(order.size());
    for (const int position : all_axes(order.size())) result[order[position]] = position;
    return result;
}

Shape dense_strides(const Shape& shape) {
    return dense_strides(shape, all_axes(shape.size()));
}

Shape dense_strides(const Shape& shape, const Axes& order) {
    Shape strides(shape.size());
    std::int64_t stride = 1;
    for (const int axis : std::views::reverse(order)) {
        strides[axis] = stride;
        stride *= std::max<std::int64_t>(shape[axis], 1);
    }
    return strides;
}

bool same_addressing(const Shape& shape, const Shape& a, const Shape& b) {
    return std::ranges::all_of(all_axes(shape.size()),
                               [&](int axis) { return shape[axis] <= 1 || a[axis] == b[axis]; });
}

}  // namespace ferrule
