#include <algorithm>

#include <fmt/core.h>

#include "backends/gpu/block.hpp"
#include "backends/gpu/lanes.hpp"
#include "backends/gpu/shaders.hpp"
#include "base/dtype.hpp"
#include "base/math.hpp"
#include "kernel/transform.hpp"

// Each thread scans its own lanes, the row's threads scan those totals by doubling, and each thread then adds what came
// before it. Lanes past the row's end come after all that count, so what they hold does not matter.

namespace ferrule::gpu {

using kernel::Kernel;

RowLayout scan_layout(const Kernel& kernel, const Limits& limits) {
    const std::int64_t length = kernel.extents.back();
    const int lanes = static_cast<int>(std::min<std::int64_t>(length, 8));
    RowLayout layout =
        lay_out_rows(runs_in_columns(kernel), element_count(kernel.outer_extents()), length, lanes, limits.threads);
    layout.lanes = lanes;
    return layout;
}

Shader print_scan(const Kernel& kernel, const Dialect& dialect, const Limits& limits) {
    const RowLayout layout = scan_layout(kernel, limits);
    const int last = kernel.rank() - 1;
    const kernel::ScanParts parts = split_at_scan(kernel);
    const Kernel term = as_matrix(widen(parts.term, last, layout.lanes), last);
    const Kernel finish = as_matrix(widen(parts.finish, last, layout.lanes), last);
    const DType index_type = std::max(index_type_for(term), index_type_for(finish));
    const DType type = arithmetic_type(term.code[term.results[0]].type);
    const std::string_view op = to_string(parts.op);
    const std::vector<std::string> sums = numbered("sum", layout.lanes);
    const std::vector<std::string> at{"row", "place"};

    std::string body = layout.print_position(term.extents[0], dialect, index_type);
    body += fmt::format("live = live && place < {};\n", term.extents[1]);
    for (const std::string& sum : sums)
        body += fmt::format("{} {} = {};\n", type_name(type), sum, dialect.literal(identity(parts.op, type)));
    body += "if (live) " + print_call(term, dialect, index_type, at, {}, sums);
    for (std::size_t lane = 1; lane < sums.size(); ++lane)
        body += fmt::format("{0} = op_{1}({2}, {0});\n", sums[lane], op, sums[lane - 1]);
    body += fmt::format(
        "{0} total = {1};\ntotals[thread_index] = total;\nbarrier();\n"
        "for (int reach = 1; reach < {2}; reach *= 2) {{\n"
        "if (place >= reach) total = op_{3}(totals[thread_index - reach * {4}], total);\n"
        "barrier();\ntotals[thread_index] = total;\nbarrier();\n}}\n"
        "if (place > 0) {{\n{0} before = totals[thread_index - {4}];\n",
        type_name(type), sums.back(), layout.along, op, layout.spacing());
    for (const std::string& sum : sums) body += fmt::format("{0} = op_{1}(before, {0});\n", sum, op);
    body += "}\nif (live) " + print_call(finish, dialect, index_type, at, sums);

    const int threads = layout.along * layout.across;
    return {body,
            {{type, "totals", threads}},
            slots_used(kernel),
            index_type,
            threads,
            ceil_div(term.extents[0], layout.across)};
}

}  // namespace ferrule::gpu
