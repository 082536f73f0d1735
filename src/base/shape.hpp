#pragma once

#include <cstddef>
#include <vector>

#include "ferrule/shape.hpp"

namespace ferrule {

/// Turns an axis that may count from the end into one in [0, rank). Throws InvalidArgument if it is out of range.
int normalize_axis(std::int64_t axis, std::size_t rank);

/// 0, 1, ..., rank - 1.
Axes all_axes(std::size_t rank);

/// True if `order` holds each of 0, 1, ..., rank - 1 once.
bool is_permutation(const Axes& order, std::size_t rank);

/// The order that undoes `order`.
Axes inverse(const Axes& order);

/// The strides of a row-major array.
Shape dense_strides(const Shape& shape);

/// The strides of a dense array whose axes lie in memory in `order`, outermost first.
Shape dense_strides(const Shape& shape, const Axes& order);

/// True if two sets of strides address every element alike. Those of an axis of extent 1 do not matter.
bool same_addressing(const Shape& shape, const Shape& a, const Shape& b);

/// `items[order[0]], items[order[1]], ...`
template <class T>
std::vector<T> permuted(const std::vector<T>& items, const Axes& order) {
    std::vector<T> result;
    result.reserve(order.size());
    for (const int axis : order) result.push_back(items[axis]);
    return result;
}

}  // namespace ferrule
