#include <numeric>

#include <fmt/core.h>

#include "backends/gpu/block.hpp"
#include "backends/gpu/lanes.hpp"
#include "backends/gpu/shaders.hpp"
#include "base/math.hpp"

namespace ferrule::gpu {
namespace {

using kernel::Kernel;

/// Past this many instructions for a thread, more lanes cost registers and compile time and gain nothing.
constexpr std::int64_t max_instructions = 768;

int choose_lanes(const Kernel& kernel, int axis, const Limits& limits) {
    const std::int64_t extent = kernel.extents[axis];
    const auto affordable = [&](std::int64_t lanes) {
        return lanes * std::ssize(kernel.code) <= max_instructions &&
               element_count(kernel.extents) / lanes >= limits.busy_threads / 4;
    };
    if (extent <= 8 && affordable(extent)) return static_cast<int>(extent);
    int lanes = natural_lanes(kernel, axis);
    while (lanes > 1 && !affordable(lanes)) lanes /= 2;
    // On a long axis a few idle lanes at the end matter less than having several loads in flight.
    return extent >= 64 ? lanes : static_cast<int>(std::gcd<std::int64_t>(lanes, extent));
}

}  // namespace

Shader print_elementwise(const Kernel& kernel, const Dialect& dialect, const Limits& limits) {
    Kernel hook = kernel;
    if (const int last = kernel.rank() - 1; last >= 0) {
        hook = widen(hook, last, choose_lanes(hook, last, limits));
        // A transposing kernel takes a small tile, so that its loads are as wide as its stores.
        const int read_axis = contiguous_axis(kernel).value_or(last);
        if (read_axis != last) hook = widen(hook, read_axis, choose_lanes(hook, read_axis, limits));
    }
    hook = as_matrix(hook, hook.rank());
    const std::int64_t points = hook.extents[0];
    const DType index_type = index_type_for(hook);
    const int threads = points < limits.busy_threads ? limits.threads / 2 : limits.threads;
    const std::string body = fmt::format(
        "{} point = group_index * {} + thread_index;\nif (point < {}) {}", type_name(index_type), threads,
        dialect.literal(Literal::of(index_type, points)), print_call(hook, dialect, index_type, {{"point"}}));
    return {body, {}, slots_used(hook), index_type, threads, ceil_div(points, threads)};
}

}  // namespace ferrule::gpu
