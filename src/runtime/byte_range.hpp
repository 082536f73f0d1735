#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

namespace ferrule::runtime {

/// The bytes [begin, end) of a storage.
struct ByteRange {
    std::size_t begin = 0;
    std::size_t end = 0;

    bool empty() const { return end <= begin; }
    std::size_t size() const { return empty() ? 0 : end - begin; }
    bool overlaps(ByteRange other) const { return std::max(begin, other.begin) < std::min(end, other.end); }

    /// The least range that holds both.
    ByteRange with(ByteRange other) const {
        if (empty() || other.empty()) return empty() ? other : *this;
        return {std::min(begin, other.begin), std::max(end, other.end)};
    }

    /// What lies before `other`, and what lies after it. Either may be empty.
    std::array<ByteRange, 2> without(ByteRange other) const {
        if (!overlaps(other)) return {*this, {}};
        return {ByteRange{begin, other.begin}, ByteRange{other.end, end}};
    }
};

}  // namespace ferrule::runtime
