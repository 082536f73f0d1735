#include "backends/cpu/strips/pieces.hpp"

#include <algorithm>
#include <set>

#include "backends/cpu/strips/tiling.hpp"
#include "base/math.hpp"
#include "base/shape.hpp"
#include "kernel/builder.hpp"
#include "kernel/divisions.hpp"
#include "kernel/transform.hpp"

namespace ferrule::cpu {
namespace {

using kernel::Atom;
using kernel::Index;
using kernel::Kernel;

/// Each piece has code of its own.
constexpr std::size_t max_pieces = 64;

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

}  // namespace ferrule::cpu
