#pragma once

#include <array>
#include <cstdint>

#include "kernel/kernel.hpp"

namespace ferrule::cpu {

/// The most points in a strip: enough to hide the cost of starting a loop, and few enough that a kernel's live values
/// stay in the first-level cache.
inline constexpr std::int64_t strip_points = 1024;
/// Four-byte elements in a cache line.
inline constexpr std::int64_t line_points = 16;
/// About how many points make it worth waking another thread.
inline constexpr std::int64_t task_points = 16 * strip_points;

/// A block of a kernel's iteration space.
struct Box {
    std::array<std::int64_t, 64> origin;
    std::array<std::int64_t, 64> size;
};

/// The size of a strip along each axis. It takes in the last axes first, but leaves room for an earlier one along which
/// `kernel` finds neighbours in memory, or gathers at the same indices. No strip will be larger than `limits`.
Shape choose_strip(const kernel::Kernel& kernel, const Shape& limits);

/// Cuts a range of a space's axes into strips, numbered in row-major order. It leaves a box's other axes alone.
class Grid {
public:
    Grid(Shape extents, Shape strip, int first_axis, int end_axis);

    std::int64_t count() const { return count_; }
    /// The points in a whole strip.
    std::int64_t capacity() const { return capacity_; }
    std::int64_t points(const Box& box) const;

    void place(Box& box, std::int64_t number) const;
    /// Moves on to the next strip.
    void advance(Box& box) const;

private:
    Shape extents_;
    Shape strip_;
    int first_axis_;
    int end_axis_;
    std::int64_t count_ = 1;
    std::int64_t capacity_ = 1;
};

}  // namespace ferrule::cpu
