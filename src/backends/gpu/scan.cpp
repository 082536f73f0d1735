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
//
// A long row is cut into pieces, one for a group, and the pieces into stretches of one piece for each thread. Every
// piece publishes its total, and every stretch's last piece that of the stretch. What precedes a piece is then the
// earlier stretches and the earlier pieces of its own: always the same sum, and never a chain of waits.

namespace ferrule::gpu {
namespace {

using kernel::Kernel;

/// Each piece reads the totals of all earlier stretches, which must stay far less than its own data.
constexpr std::int64_t max_stretches = 1024;

class ScanPrinter {
public:
    ScanPrinter(const Kernel& kernel, const Dialect& dialect, const Limits& limits)
        : dialect_(dialect),
          layout_(scan_layout(kernel, limits)),
          parts_(split_at_scan(kernel)),
          sums_(numbered("sum", layout_.lanes)) {
        const int last = kernel.rank() - 1;
        for (Kernel* hook : {&parts_.term, &parts_.finish}) *hook = as_matrix(widen(*hook, last, layout_.lanes), last);
        type_ = arithmetic_type(parts_.term.code[parts_.term.results[0]].type);
        shader_.index_type = std::max(index_type_for(parts_.term), index_type_for(parts_.finish));
        shader_.threads = layout_.along * layout_.across;
        shader_.shared = {{type_, "totals", shader_.threads}};
        shader_.slots = slots_used(kernel);
    }

    std::int64_t cells() const {
        const bool possible = !dialect_.cell(0, "0").empty() && size_of(type_) == 4 && layout_.across == 1 &&
                              stretches() <= max_stretches;
        return possible ? rows() * (pieces() + stretches()) : 0;
    }

    Shader print_whole_rows() && {
        shader_.groups = ceil_div(rows(), layout_.across);
        shader_.body = layout_.print_position(rows(), dialect_, shader_.index_type);
        shader_.body += fmt::format("int position = place;\nlive = live && place < {};\n", steps());
        print_own_scan();
        return std::move(*this).finish();
    }

    Shader print_pieces(int slot) && {
        shader_.groups = rows() * pieces();
        shader_.slots.push_back({slot, u64, true});
        shader_.body = fmt::format(
            "int place = thread_index;\n{0} row = group_index / {1};\nint piece = int(group_index % {1});\n"
            "int position = piece * {2} + place;\nbool live = position < {3};\n",
            type_name(shader_.index_type), pieces(), layout_.along, steps());
        print_own_scan();
        print_look_back(slot);
        return std::move(*this).finish();
    }

private:
    std::int64_t rows() const { return parts_.term.extents[0]; }
    std::int64_t steps() const { return parts_.term.extents[1]; }
    std::int64_t pieces() const { return ceil_div(steps(), layout_.along); }
    std::int64_t stretches() const { return ceil_div(pieces(), layout_.along); }
    std::string nothing() const { return dialect_.literal(identity(parts_.op, type_)); }

    std::string prepend(const std::string& earlier, const std::string& sum) const {
        return fmt::format("{0} = op_{1}({2}, {0});\n", sum, to_string(parts_.op), earlier);
    }

    void prepend_to_lanes(const std::string& condition, const std::string& earlier) {
        shader_.body += fmt::format("if ({}) {{\n{} before = {};\n", condition, type_name(type_), earlier);
        for (const std::string& sum : sums_) shader_.body += prepend("before", sum);
        shader_.body += "}\n";
    }

    void print_own_scan() {
        std::string& body = shader_.body;
        for (const std::string& sum : sums_) body += fmt::format("{} {} = {};\n", type_name(type_), sum, nothing());
        body += "if (live) " + print_call(parts_.term, dialect_, shader_.index_type, {{"row", "position"}}, {}, sums_);
        for (std::size_t lane = 1; lane < sums_.size(); ++lane) body += prepend(sums_[lane - 1], sums_[lane]);
        body += fmt::format(
            "{} total = {};\ntotals[thread_index] = total;\nbarrier();\nfor (int reach = 1; reach < {}; reach *= 2) "
            "{{\n"
            "if (place >= reach) {}barrier();\ntotals[thread_index] = total;\nbarrier();\n}}\n",
            type_name(type_), sums_.back(), layout_.along,
            prepend(fmt::format("totals[thread_index - reach * {}]", layout_.spacing()), "total"));
        prepend_to_lanes("place > 0", fmt::format("totals[thread_index - {}]", layout_.spacing()));
    }

    /// Leaves the total of every thread's `seen` in `totals[0]`.
    std::string gather_seen() const {
        return fmt::format(
            "barrier();\ntotals[place] = seen;\nbarrier();\nfor (int reach = {}; reach > 0; reach /= 2) {{\n"
            "if (place < reach) {}barrier();\n}}\n",
            layout_.along / 2, prepend("totals[place + reach]", "totals[place]"));
    }

    void print_look_back(int slot) {
        const int last = layout_.along - 1;
        const auto cell = [&](const std::string& index) {
            return dialect_.cell(slot, fmt::format("row * {} + {}", pieces() + stretches(), index));
        };
        const auto stretch_cell = [&](std::string_view index) { return cell(fmt::format("{} + {}", pieces(), index)); };
        std::string& body = shader_.body;
        body += fmt::format("if (place == {}) publish({}, total);\n", last, cell("piece"));
        body += fmt::format("int stretch = piece / {0};\nint in_stretch = piece % {0};\n{1} seen = {2};\n",
                            layout_.along, type_name(type_), nothing());
        body += fmt::format("if (place < in_stretch) seen = await({}, seen);\n", cell("piece - in_stretch + place"));
        body += fmt::format("if (in_stretch == {0}) {{\n{1}if (place == {0}) {{\n{2}publish({3}, total);\n}}\n}}\n",
                            last, gather_seen(), prepend("totals[0]", "total"), stretch_cell("stretch"));
        body += fmt::format("for (int earlier = place; earlier < stretch; earlier += {}) {}", layout_.along,
                            prepend(fmt::format("await({}, seen)", stretch_cell("earlier")), "seen"));
        body += gather_seen();
        prepend_to_lanes("piece > 0", "totals[0]");
    }

    Shader finish() && {
        shader_.body +=
            "if (live) " + print_call(parts_.finish, dialect_, shader_.index_type, {{"row", "position"}}, sums_);
        return std::move(shader_);
    }

    const Dialect& dialect_;
    RowLayout layout_;
    kernel::ScanParts parts_;
    std::vector<std::string> sums_;
    DType type_ = f32;
    Shader shader_;
};

}  // namespace

RowLayout scan_layout(const Kernel& kernel, const Limits& limits) {
    const std::int64_t length = kernel.extents.back();
    const int lanes = static_cast<int>(std::min<std::int64_t>(length, 8));
    RowLayout layout =
        lay_out_rows(runs_in_columns(kernel), element_count(kernel.outer_extents()), length, lanes, limits.threads);
    layout.lanes = lanes;
    return layout;
}

Shader print_scan(const Kernel& kernel, const Dialect& dialect, const Limits& limits) {
    return ScanPrinter(kernel, dialect, limits).print_whole_rows();
}

std::int64_t cells_for_scan(const Kernel& kernel, const Dialect& dialect, const Limits& limits) {
    return ScanPrinter(kernel, dialect, limits).cells();
}

Shader print_long_scan(const Kernel& kernel, const Dialect& dialect, const Limits& limits, int slot) {
    return ScanPrinter(kernel, dialect, limits).print_pieces(slot);
}

}  // namespace ferrule::gpu
