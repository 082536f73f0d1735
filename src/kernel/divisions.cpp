#include "kernel/divisions.hpp"

#include <algorithm>

#include "base/shape.hpp"
#include "kernel/builder.hpp"
#include "kernel/transform.hpp"

namespace ferrule::kernel {
namespace {

constexpr int max_split_rank = 12;
/// A map moves shorter runs no faster than it looks their elements up.
constexpr std::int64_t least_split_run = 4;

/// The largest number that the position along an axis is divided by, and that divides its extent; or 1.
std::int64_t find_divisor(const Kernel& kernel, int axis) {
    std::int64_t divisor = 1;
    for_each_index(kernel, [&](const Index& index) {
        index.for_each_atom([&](const Atom& atom) {
            const bool divides = atom.kind == Atom::Kind::quotient || atom.kind == Atom::Kind::remainder;
            if (divides && atom.operand.stride(axis) == 1 && atom.number < kernel.extents[axis] &&
                kernel.extents[axis] % atom.number == 0) {
                divisor = std::max(divisor, atom.number);
            }
        });
    });
    return divisor;
}

/// If the kernel has a row, the axis is one of its.
Kernel split_axis(const Kernel& kernel, int axis, std::int64_t inner) {
    Shape extents = kernel.extents;
    extents[axis] /= inner;
    extents.insert(extents.begin() + axis + 1, inner);
    Coordinates at = Builder(extents).axes();
    at[axis] = (at[axis] * inner) + at[axis + 1];
    at.erase(at.begin() + axis + 1);
    return reindex(kernel, std::move(extents), kernel.row_rank == 0 ? 0 : kernel.row_rank + 1, at);
}

Kernel sort_row_axes(const Kernel& kernel) {
    Axes order = all_axes(kernel.extents.size());
    std::stable_sort(order.end() - kernel.row_rank, order.end(),
                     [&](int a, int b) { return longest_step(kernel, a) > longest_step(kernel, b); });
    const Shape extents = permuted(kernel.extents, order);
    return reindex(kernel, extents, kernel.row_rank, permuted(Builder(extents).axes(), inverse(order)));
}

}  // namespace

std::int64_t longest_step(const Kernel& kernel, int axis) {
    std::int64_t longest = 0;
    for (const Instruction& load : kernel.code) {
        if (load.kind == Instruction::Kind::load)
            longest = std::max(longest, std::abs(load.index.stride(axis).value_or(0)));
    }
    return longest;
}

Kernel without_divisions(const Kernel& kernel) {
    // Divisions cost little along the outer axes, where each serves a whole run.
    const int first = kernel.rank() - std::max(kernel.row_rank, 1);
    // A bounded axis must keep its live points at its start.
    if (first < 0 || (kernel.live.axes() >> first) != 0) return kernel;
    Kernel split = kernel;
    for (int axis = first; axis < split.rank() && split.rank() < max_split_rank; ++axis) {
        const std::int64_t divisor = find_divisor(split, axis);
        if (std::min(divisor, split.extents[axis] / divisor) >= (kernel.row_rank > 0 ? 2 : least_split_run))
            split = split_axis(split, axis, divisor);
    }
    return split.rank() == kernel.rank() ? kernel : merge_axes(sort_row_axes(split));
}

}  // namespace ferrule::kernel
