#include "backends/cpu/strips/tiling.hpp"

#include <algorithm>
#include <bit>

#include "backends/cpu/strips/loops.hpp"
#include "base/math.hpp"

namespace ferrule::cpu {
namespace {

/// The axis along which an access that jumps along the last axis runs through memory, or -1.
int transposed_axis(const kernel::Kernel& kernel) {
    int found = -1;
    const auto inspect = [&](const kernel::Index& index) {
        if (std::abs(index.stride(kernel.rank() - 1).value_or(0)) < line_points) return;
        for (int axis = 0; axis < kernel.rank() - 1; ++axis) {
            if (index.stride(axis) == 1) found = axis;
        }
    };
    for (const kernel::Instruction& instruction : kernel.code) {
        if (instruction.kind == kernel::Instruction::Kind::load) inspect(instruction.index);
    }
    for (const kernel::Store& store : kernel.stores) inspect(store.index);
    return found;
}

/// The last axis along which a gather reads at the same indices again, or -1. A strip that crosses it works them out
/// once.
int regathered_axis(const kernel::Kernel& kernel) {
    const kernel::AxisSet innermost = kernel::AxisSet{1} << (kernel.rank() - 1);
    int found = -1;
    for (const kernel::Instruction& load : kernel.code) {
        for (const auto& [factor, atom] : load.index.terms()) {
            if (atom->kind == kernel::Atom::Kind::value && (atom->axes & innermost) != 0)
                found = std::max(found, static_cast<int>(std::bit_width(load.axes & ~atom->axes)) - 1);
        }
    }
    return found;
}

/// Cuts an extent into nearly equal pieces of at most `room`, in whole cache lines if there is room for several.
std::int64_t piece_of(std::int64_t extent, std::int64_t room) {
    if (extent <= room) return extent;
    const std::int64_t unit = room >= 4 * line_points ? line_points : 1;
    return round_up(ceil_div(extent, ceil_div(extent, room / unit * unit)), unit);
}

}  // namespace

Shape choose_strip(const kernel::Kernel& kernel, const Shape& limits) {
    Shape strip(limits.size(), 1);
    if (strip.empty()) return strip;
    const int transposed = transposed_axis(kernel);
    const int crossed = transposed >= 0 ? transposed : regathered_axis(kernel);
    if (crossed >= 0) strip[crossed] = std::min(limits[crossed], line_points);
    for (int axis = kernel.rank() - 1; axis >= 0; --axis) {
        const auto wide_axes = std::ranges::count_if(strip, [](std::int64_t size) { return size > 1; });
        if (wide_axes == strip_rank && strip[axis] == 1) continue;
        strip[axis] = piece_of(limits[axis], strip_points * strip[axis] / element_count(strip));
    }
    return strip;
}

Grid::Grid(Shape extents, Shape strip, int first_axis, int end_axis)
    : extents_(std::move(extents)), strip_(std::move(strip)), first_axis_(first_axis), end_axis_(end_axis) {
    for (int axis = first_axis_; axis < end_axis_; ++axis) {
        count_ *= ceil_div(extents_[axis], strip_[axis]);
        capacity_ *= strip_[axis];
    }
}

std::int64_t Grid::points(const Box& box) const {
    std::int64_t points = 1;
    for (int axis = first_axis_; axis < end_axis_; ++axis) points *= box.size[axis];
    return points;
}

void Grid::place(Box& box, std::int64_t number) const {
    for (int axis = end_axis_ - 1; axis >= first_axis_; --axis) {
        const std::int64_t strips = ceil_div(extents_[axis], strip_[axis]);
        box.origin[axis] = number % strips * strip_[axis];
        box.size[axis] = std::min(strip_[axis], extents_[axis] - box.origin[axis]);
        number /= strips;
    }
}

void Grid::advance(Box& box) const {
    for (int axis = end_axis_ - 1; axis >= first_axis_; --axis) {
        std::int64_t& origin = box.origin[axis];
        origin = origin + strip_[axis] < extents_[axis] ? origin + strip_[axis] : 0;
        box.size[axis] = std::min(strip_[axis], extents_[axis] - origin);
        if (origin != 0) return;
    }
}

}  // namespace ferrule::cpu
