#include <algorithm>
#include <bit>
#include <limits>

#include <fmt/core.h>

#include "backends/gpu/lanes.hpp"
#include "backends/gpu/shaders.hpp"
#include "base/math.hpp"

namespace ferrule::gpu {
namespace {

constexpr std::int64_t small_work = 1 << 16;

int power_of_two_for(std::int64_t count, int limit) {
    return static_cast<int>(std::bit_ceil(static_cast<std::uint64_t>(std::min<std::int64_t>(count, limit))));
}

/// How far an index moves with the first step along an axis, which stands for most steps also where the axis is
/// divided. Nothing if only a run can tell.
std::optional<std::int64_t> first_step(const kernel::Index& index, int axis, int rank) {
    kernel::Coordinates at(rank);
    const kernel::Index start = index.substitute(at);
    at[axis] = 1;
    const kernel::Index step = index.substitute(at) - start;
    return step.is_constant() ? std::optional(std::abs(step.constant())) : std::nullopt;
}

/// The largest first step along an axis of any load that varies along the row.
std::int64_t largest_first_step(const kernel::Kernel& kernel, int axis) {
    constexpr std::int64_t unknown = std::numeric_limits<std::int64_t>::max();
    std::int64_t widest = 0;
    for (const kernel::Instruction& load : kernel.code) {
        if (load.kind == kernel::Instruction::Kind::load && (load.axes & kernel.row_axes()) != 0)
            widest = std::max(widest, first_step(load.index, axis, kernel.rank()).value_or(unknown));
    }
    return widest;
}

int last_outer_axis(const kernel::Kernel& kernel) {
    return kernel.rank() - kernel.row_rank - 1;
}

}  // namespace

std::string RowLayout::print_position(std::int64_t rows, const Dialect& dialect, DType index_type) const {
    return fmt::format(
        "int place = thread_index / {1} % {2};\n"
        "{0} row = group_index * {3} + thread_index / {4} % {3};\n"
        "bool live = row < {5};\n",
        type_name(index_type), spacing(), along, across, in_columns ? 1 : along,
        dialect.literal(Literal::of(index_type, rows)));
}

RowLayout lay_out_rows(bool in_columns, std::int64_t rows, std::int64_t steps, int least_steps, int threads) {
    // Work this small is in the cache, and waits on its chains of loads rather than on their width.
    const int coalesced_threads = rows * steps <= small_work ? 2 : 16;
    const int side_by_side = in_columns ? power_of_two_for(rows, std::min(coalesced_threads, threads)) : 1;
    const int along = power_of_two_for(ceil_div(steps, least_steps), threads / side_by_side);
    return {in_columns, along, power_of_two_for(rows, threads / along)};
}

bool runs_in_columns(const kernel::Kernel& kernel) {
    const int across = last_outer_axis(kernel);
    // A product may have one operand that is contiguous along the row, and that neighbouring rows all share.
    const bool scatters_along =
        across >= 0 && largest_first_step(kernel, across) == 1 && largest_first_step(kernel, kernel.rank() - 1) > 1;
    return scatters_along || contiguous_axis(kernel) == across;
}

bool rows_take_turns(const kernel::Kernel& kernel) {
    const std::int64_t step = last_outer_axis(kernel) < 0 ? 0 : largest_first_step(kernel, last_outer_axis(kernel));
    return step > 0 && step <= 32 && step < element_count(kernel.row_extents());
}

bool has_dense_rows(const kernel::Kernel& kernel) {
    return kernel.row_rank == 1 && contiguous_axis(kernel) == kernel.rank() - 1 && !rows_take_turns(kernel) &&
           !runs_in_columns(kernel);
}

}  // namespace ferrule::gpu
