#include <algorithm>
#include <bit>

#include <fmt/core.h>

#include "backends/gpu/block.hpp"
#include "backends/gpu/lanes.hpp"
#include "backends/gpu/shaders.hpp"
#include "base/dtype.hpp"
#include "base/math.hpp"
#include "kernel/builder.hpp"
#include "kernel/transform.hpp"

// A group takes one *piece* of a row. In each of some *rounds* its threads take neighbouring runs of lanes, so that
// memory is touched in order and many loads are in flight. Each thread scans its runs, the group scans their totals,
// and each run then takes in what came before it. Lanes past the row's end come after all that count, so what they hold
// does not matter.

namespace ferrule::gpu {
namespace {

using kernel::Id;
using kernel::Index;
using kernel::Kernel;

/// A hook over (row, run) as one over (row, piece, place) that does all of a thread's rounds.
Kernel in_rounds(const Kernel& hook, const ScanLayout& layout, bool takes_sums) {
    const RowLayout& threads = layout.threads;
    kernel::Builder builder({hook.extents[0], layout.pieces, threads.along});
    for (int round = 0; round < layout.rounds; ++round) {
        const Index run = (((builder.axis(1) * layout.rounds) + round) * threads.along) + builder.axis(2);
        std::vector<Id> sums;
        for (int lane = 0; takes_sums && lane < threads.lanes; ++lane)
            sums.push_back(builder.argument((round * threads.lanes) + lane, layout.type));
        const kernel::Coordinates at{builder.axis(0), run};
        for (const Id term : builder.splice(hook, at, sums, kernel::Guard::less(run, hook.extents[1])))
            builder.result(term);
    }
    return std::move(builder).finish();
}

class ScanPrinter {
public:
    ScanPrinter(const Kernel& kernel, const Dialect& dialect, const Limits& limits)
        : dialect_(dialect),
          layout_(scan_layout(kernel, limits)),
          parts_(split_at_scan(kernel)),
          sums_(numbered("sum", std::size_t{1} * layout_.rounds * lanes())) {
        const int last = kernel.rank() - 1;
        for (Kernel* hook : {&parts_.term, &parts_.finish})
            *hook = in_rounds(as_matrix(widen(*hook, last, lanes()), last), layout_, hook == &parts_.finish);
        shader_.index_type = std::max(index_type_for(parts_.term), index_type_for(parts_.finish));
        shader_.threads = along() * layout_.threads.across;
        shader_.groups = ceil_div(rows(), layout_.threads.across) * layout_.pieces;
        shader_.slots = slots_used(kernel);
    }

    Shader print(int cells_slot) && {
        print_position();
        for (const std::string& sum : sums_) declare(sum, nothing());
        print_hook(parts_.term, {}, sums_);
        std::vector<std::string> totals;
        for (std::size_t i = 0; i < sums_.size(); ++i) {
            if (i % lanes() > 0) prepend(sums_[i - 1], sums_[i]);
            if ((i + 1) % lanes() == 0) totals.push_back(sums_[i]);
        }
        const std::vector<std::string> before = scan_runs(totals, cells_slot);
        for (std::size_t i = 0; i < sums_.size(); ++i) prepend(before[i / lanes()], sums_[i]);
        print_hook(parts_.finish, sums_, {});
        return std::move(shader_);
    }

private:
    int lanes() const { return layout_.threads.lanes; }
    int along() const { return layout_.threads.along; }
    std::int64_t rows() const { return parts_.term.extents[0]; }
    std::string nothing() const { return dialect_.literal(identity(parts_.op, layout_.type)); }

    void declare(const std::string& name, const std::string& value) {
        shader_.body += fmt::format("{} {} = {};\n", type_name(layout_.type), name, value);
    }

    void prepend(const std::string& earlier, const std::string& sum) {
        shader_.body += fmt::format("{0} = op_{1}({2}, {0});\n", sum, to_string(parts_.op), earlier);
    }

    void print_position() {
        shader_.body = layout_.pieces == 1
                           ? layout_.threads.print_position(rows(), dialect_, shader_.index_type) + "int piece = 0;\n"
                           : fmt::format(
                                 "int place = thread_index;\n{0} row = group_index / {1};\n"
                                 "int piece = int(group_index % {1});\nbool live = true;\n",
                                 type_name(shader_.index_type), layout_.pieces);
    }

    void print_hook(const Kernel& hook, std::span<const std::string> arguments, std::span<const std::string> results) {
        shader_.body += "if (live) " +
                        print_call(hook, dialect_, shader_.index_type, {{"row", "piece", "place"}}, arguments, results);
    }

    /// From the total of each of a thread's runs, what precedes each. With several rounds a group has one row, and its
    /// threads first trade totals, so that each has neighbouring ones.
    std::vector<std::string> scan_runs(const std::vector<std::string>& totals, int cells_slot) {
        const int rounds = layout_.rounds;
        if (rounds == 1) {
            scan_threads(totals[0], cells_slot);
            return {"before"};
        }
        // The padding keeps both ways of walking the array free of bank conflicts.
        shader_.shared.push_back({layout_.type, "runs", (along() * rounds * 33 / 32) + 1});
        const auto run = [](const std::string& number) { return fmt::format("runs[{0} + ({0}) / 32]", number); };
        const auto loaded = [&](int round) { return run(fmt::format("{} + place", round * along())); };
        const auto traded = [&](int round) { return run(fmt::format("place * {} + {}", rounds, round)); };
        const std::vector<std::string> parts = numbered("part", rounds);
        for (int i = 0; i < rounds; ++i) shader_.body += fmt::format("{} = {};\n", loaded(i), totals[i]);
        shader_.body += "barrier();\n";
        for (int i = 0; i < rounds; ++i) declare(parts[i], traded(i));
        for (int i = 1; i < rounds; ++i) prepend(parts[i - 1], parts[i]);
        scan_threads(parts.back(), cells_slot);
        for (int i = 0; i < rounds; ++i) {
            if (i > 0) prepend("before", parts[i - 1]);
            shader_.body += fmt::format("{} = {};\n", traded(i), i > 0 ? parts[i - 1] : "before");
        }
        shader_.body += "barrier();\n";
        for (int i = 0; i < rounds; ++i) shader_.body += fmt::format("{} = {};\n", parts[i], loaded(i));
        return parts;
    }

    /// Defines `before`: the total of all earlier threads of the row, in earlier pieces too.
    void scan_threads(const std::string& own, int cells_slot) {
        const int spacing = layout_.threads.spacing();
        shader_.shared.push_back({layout_.type, "totals", shader_.threads});
        declare("total", own);
        shader_.body += fmt::format(
            "totals[thread_index] = total;\nbarrier();\nfor (int reach = 1; reach < {}; reach *= 2) {{\n"
            "if (place >= reach) ",
            along());
        prepend(fmt::format("totals[thread_index - reach * {}]", spacing), "total");
        shader_.body += "barrier();\ntotals[thread_index] = total;\nbarrier();\n}\n";
        declare("before", nothing());
        shader_.body += fmt::format("if (place > 0) before = totals[thread_index - {}];\n", spacing);
        if (layout_.pieces == 1) return;
        shader_.slots.push_back({cells_slot, u64, true});
        prepend(dialect_.look_back(cells_slot, layout_.pieces, parts_.op, fmt::format("totals[{}]", along() - 1),
                                   nothing()),
                "before");
    }

    const Dialect& dialect_;
    ScanLayout layout_;
    kernel::ScanParts parts_;
    std::vector<std::string> sums_;
    Shader shader_;
};

}  // namespace

ScanLayout scan_layout(const Kernel& kernel, const Limits& limits) {
    constexpr std::int64_t max_lanes = 8;

    const std::int64_t length = kernel.extents.back();
    const auto lanes = static_cast<int>(std::min(length, max_lanes));
    ScanLayout layout{
        lay_out_rows(runs_in_columns(kernel), element_count(kernel.outer_extents()), length, lanes, limits.threads),
        std::ranges::find(kernel.code, kernel::Instruction::Kind::scan, &kernel::Instruction::kind)->type};
    layout.threads.lanes = lanes;
    if (layout.threads.across == 1 && length > layout.length()) {
        layout.threads.lanes = natural_lanes(kernel, kernel.rank() - 1);

        // Each round takes a padded line of shared memory, and the threads' totals take one more.
        const std::size_t lines = limits.shared_bytes / (size_of(layout.type) * (limits.threads * 33 / 32 + 1));
        layout.rounds = static_cast<int>(std::min<std::int64_t>({limits.scan_points / layout.threads.lanes,
                                                                 static_cast<std::int64_t>(std::bit_floor(lines - 1)),
                                                                 ceil_div(length, layout.length())}));
    }
    layout.pieces = ceil_div(length, layout.length());
    return layout;
}

Shader print_scan(const Kernel& kernel, const Dialect& dialect, const Limits& limits, int cells_slot) {
    return ScanPrinter(kernel, dialect, limits).print(cells_slot);
}

}  // namespace ferrule::gpu
