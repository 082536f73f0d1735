#include "backends/cpu/strips/pieces.hpp"

#include <algorithm>
#include <set>

#include "backends/cpu/strips/tiling.hpp"
#include "base/math.hpp"
#include "base/shape.hpp"
#include "kernel/builder.hpp"
#include "kernel/transform.hpp"

namespace ferrule::cpu {
namespace {

using kernel::Atom;
using kernel::Index;
using kernel::Kernel;

/// Each piece has code of its own.
constexpr std::size_t max_pieces = 64;
constexpr int max_split_rank = 12;
/// A map moves shorter runs no faster than it looks their elements up.
constexpr std::int64_t least_split_run = 4;

bool is_axis(const Index& index, int axis) {
    return index.terms().size() == 1 && index.terms()[0].atom->kind == Atom::Kind::axis &&
           index.terms()[0].atom->number == axis;
}

/// The positions along an axis at which a condition on it alone differs from the position before.
std::set<std::int64_t> find_joins(const Kernel& kernel, int axis) {
    std::set<std::int64_t> joins;
    for (const kernel::Instruction& instruction : kernel.code) {
        if (instruction.kind != kernel::Instruction::Kind::condition) continue;
        for (const Index& condition : instruction.guard.conditions()) {
            if (!is_axis(condition, axis)) continue;
            const std::int64_t step = condition.terms()[0].factor;
            joins.insert(step > 0 ? ceil_div(-condition.constant(), step) : floor_div(condition.constant(), -step) + 1);
        }
    }
    return joins;
}

/// The largest step that a load makes along an axis.
std::int64_t longest_step(const Kernel& kernel, int axis) {
    std::int64_t longest = 0;
    for (const kernel::Instruction& load : kernel.code) {
        if (load.kind == kernel::Instruction::Kind::load)
            longest = std::max(longest, std::abs(load.index.stride(axis).value_or(0)));
    }
    return longest;
}

Kernel part_between(const Kernel& kernel, int axis, std::int64_t first, std::int64_t end) {
    Shape extents = kernel.extents;
    extents[axis] = end - first;
    kernel::Coordinates at = kernel::Builder(extents).axes();
    at[axis] = at[axis] + first;
    return reindex(kernel, std::move(extents), kernel.row_rank, at);
}

void cut_along(const Kernel& kernel, int axis, std::vector<Kernel>& pieces) {
    const std::int64_t extent = kernel.extents[axis];
    // Pieces that shared cache lines would each fetch them all.
    const std::int64_t step = std::max(dense_strides(kernel.outer_extents())[axis], longest_step(kernel, axis));
    const std::int64_t least =
        std::max(ceil_div(strip_points, element_count(kernel.extents) / extent), ceil_div(line_points, step));
    std::int64_t first = 0;
    for (const std::int64_t join : find_joins(kernel, axis)) {
        if (join - first >= least && extent - join >= least)
            pieces.push_back(part_between(kernel, axis, std::exchange(first, join), join));
    }
    pieces.push_back(first == 0 ? kernel : part_between(kernel, axis, first, extent));
}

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
    kernel::Coordinates at = kernel::Builder(extents).axes();
    at[axis] = (at[axis] * inner) + at[axis + 1];
    at.erase(at.begin() + axis + 1);
    return reindex(kernel, std::move(extents), kernel.row_rank == 0 ? 0 : kernel.row_rank + 1, at);
}

Kernel sort_row_axes(const Kernel& kernel) {
    Axes order = all_axes(kernel.extents.size());
    std::stable_sort(order.end() - kernel.row_rank, order.end(),
                     [&](int a, int b) { return longest_step(kernel, a) > longest_step(kernel, b); });
    const Shape extents = permuted(kernel.extents, order);
    return reindex(kernel, extents, kernel.row_rank, permuted(kernel::Builder(extents).axes(), inverse(order)));
}

}  // namespace

std::vector<Kernel> cut_into_pieces(const Kernel& kernel) {
    std::vector pieces{kernel};
    for (int axis = 0; axis < kernel.rank() - kernel.row_rank; ++axis) {
        std::vector<Kernel> finer;
        for (const Kernel& piece : pieces) cut_along(piece, axis, finer);
        if (finer.size() <= max_pieces) pieces = std::move(finer);
    }
    if (pieces.size() == 1) return pieces;
    for (Kernel& piece : pieces) piece = merge_axes(piece);
    return pieces;
}

Kernel without_divisions(const Kernel& kernel) {
    // Tables of offsets cost little along the outer axes, where each entry serves a whole run.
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

}  // namespace ferrule::cpu
