#include <algorithm>
#include <bit>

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
    return contiguous_axis(kernel) == kernel.rank() - kernel.row_rank - 1;
}

}  // namespace ferrule::gpu
