#pragma once

#include <cstdint>
#include <span>
#include <type_traits>
#include <vector>

#include "base/host_array.hpp"

// Arithmetic runs on one of three wide types, called lanes, each of which holds its element types exactly.

namespace ferrule::reference {

/// Calls `function(std::type_identity<Lane>{})` with the lane of `type`.
template <class Function>
HostArray with_lane(DType type, Function function) {
    if (is_float(type)) return function(std::type_identity<double>{});
    if (type == u64) return function(std::type_identity<std::uint64_t>{});
    return function(std::type_identity<std::int64_t>{});
}

template <class Lane>
std::vector<Lane> to_lanes(const HostArray& array);

/// Converts by the rules of `Op::cast`.
template <class Lane>
HostArray from_lanes(const std::vector<Lane>& lanes, DType type, const Shape& shape);

/// `Op::cast` at each element.
HostArray convert(const HostArray& array, DType type);

}  // namespace ferrule::reference
