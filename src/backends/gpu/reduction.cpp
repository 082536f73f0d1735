#include <algorithm>
#include <numeric>

#include <fmt/core.h>

#include "backends/gpu/block.hpp"
#include "backends/gpu/lanes.hpp"
#include "backends/gpu/shaders.hpp"
#include "base/dtype.hpp"
#include "base/math.hpp"
#include "kernel/transform.hpp"

// Each thread sums every `along`th step of its row, and the row's threads then combine their sums in a tree.

namespace ferrule::gpu {
namespace {

using kernel::Kernel;

struct Total {
    std::string name;
    Op op;
    DType type;

    std::string absorb(const std::string& term) const {
        return fmt::format("{0} = op_{1}({0}, {2});\n", name, to_string(op), term);
    }
};

class ReductionPrinter {
public:
    ReductionPrinter(const Kernel& kernel, const Dialect& dialect, const Limits& limits)
        : dialect_(dialect),
          layout_(reduction_layout(kernel, limits)),
          outer_rank_(kernel.rank() - kernel.row_rank),
          parts_(split_into_sweeps(kernel)) {
        const int lane_axis = layout_.lanes_across ? outer_rank_ - 1 : kernel.rank() - 1;
        if (layout_.lanes_across) parts_.finish = widen(parts_.finish, lane_axis, layout_.lanes);
        parts_.finish = as_matrix(parts_.finish, outer_rank_);
        shader_.index_type = index_type_for(parts_.finish);
        for (kernel::Sweep& sweep : parts_.sweeps) {
            sweep.body = as_matrix(widen(sweep.body, lane_axis, layout_.lanes, !layout_.lanes_across), outer_rank_);
            if (index_type_for(sweep.body) == i64) shader_.index_type = i64;
        }
        shader_.slots = slots_used(kernel);
    }

    Shader print() && {
        const std::int64_t rows = parts_.finish.extents[0];
        shader_.threads = layout_.along * layout_.across;
        shader_.groups = ceil_div(rows, layout_.across);
        shader_.body = layout_.print_position(rows, dialect_, shader_.index_type);
        for (const kernel::Sweep& sweep : parts_.sweeps) {
            const std::vector<Total> totals = declare_totals(sweep);
            print_loop(sweep.body, totals);
            if (layout_.along > 1 && !totals.empty()) print_tree(totals);
            for (const Total& total : totals) known_.push_back(total.name);
        }
        shader_.body +=
            "if (live && place == 0) " + print_call(parts_.finish, dialect_, shader_.index_type, {{"row"}}, known_);
        return std::move(shader_);
    }

private:
    std::vector<Total> declare_totals(const kernel::Sweep& sweep) {
        std::vector<Total> totals;
        for (std::size_t i = 0; i < sweep.body.results.size(); i += layout_.lanes_across ? 1 : layout_.lanes) {
            const Total total{fmt::format("total{}", known_.size() + totals.size()),
                              sweep.reductions[i / layout_.lanes],
                              arithmetic_type(sweep.body.code[sweep.body.results[i]].type)};
            shader_.body += fmt::format("{} {} = {};\n", type_name(total.type), total.name,
                                        dialect_.literal(identity(total.op, total.type)));
            totals.push_back(total);
        }
        return totals;
    }

    void print_loop(const Kernel& body, const std::vector<Total>& totals) {
        const std::vector<std::string> terms = numbered("term", body.results.size());
        std::string declarations;
        std::string sums;
        for (std::size_t i = 0; i < terms.size(); ++i) {
            const Total& total = totals[layout_.lanes_across ? i : i / layout_.lanes];
            const std::string skipped = " = " + dialect_.literal(identity(total.op, total.type));
            declarations +=
                fmt::format("{} {}{};\n", type_name(total.type), terms[i], body.live.always() ? "" : skipped);
            sums += total.absorb(terms[i]);
        }
        const std::int64_t steps = body.extents[1];
        const auto number = [&](std::int64_t value) {
            return dialect_.literal(Literal::of(shader_.index_type, value));
        };
        const std::string in_range = steps % layout_.along == 0 ? "true" : "position < " + number(steps);
        shader_.body += fmt::format(
            "if (live) {{\n{1}for ({0} first = 0; first < {2}; first += {3}) {{\n"
            "{0} position = first + place;\nif ({4}) {{\n{5}{6}{7}}}\n}}\n}}\n",
            type_name(shader_.index_type), dialect_.unroll(body.code.size() < 128 ? 4 : 1), number(steps),
            layout_.along, in_range, declarations,
            print_call(body, dialect_, shader_.index_type, {{"row", "position"}}, known_, terms), sums);
    }

    /// Leaves the row's totals in all of its threads.
    void print_tree(const std::vector<Total>& totals) {
        std::string publish;
        std::string absorb;
        std::string collect;
        for (const Total& total : totals) {
            const std::string array = total.name + "_of";
            shader_.shared.push_back({total.type, array, shader_.threads});
            publish += fmt::format("{}[thread_index] = {};\n", array, total.name);
            absorb += total.absorb(fmt::format("{}[thread_index + reach * {}]", array, layout_.spacing()));
            collect += fmt::format("{} = {}[thread_index - place * {}];\n", total.name, array, layout_.spacing());
        }
        shader_.body += fmt::format(
            "{0}barrier();\nfor (int reach = {1}; reach > 0; reach /= 2) {{\nif (place < reach) "
            "{{\n{2}{0}}}\nbarrier();\n}}\n{3}",
            publish, layout_.along / 2, absorb, collect);
    }

    const Dialect& dialect_;
    RowLayout layout_;
    int outer_rank_;
    kernel::Sweeps parts_;
    /// The totals of the sweeps printed so far.
    std::vector<std::string> known_;
    Shader shader_;
};

}  // namespace

RowLayout reduction_layout(const Kernel& kernel, const Limits& limits) {
    const bool in_columns = runs_in_columns(kernel);
    const int lane_axis = kernel.rank() - 1 - (in_columns ? kernel.row_rank : 0);
    int lanes = static_cast<int>(std::gcd<std::int64_t>(natural_lanes(kernel, lane_axis), kernel.extents[lane_axis]));
    std::size_t thread_bytes = 0;
    for (const kernel::Instruction& instruction : kernel.code) {
        if (instruction.kind == kernel::Instruction::Kind::reduce) thread_bytes += size_of(instruction.type);
    }
    while (in_columns && lanes > 1 && thread_bytes * lanes * limits.threads > limits.shared_bytes) lanes /= 2;
    int threads = limits.threads;
    while (thread_bytes * threads > limits.shared_bytes) threads /= 2;

    const std::int64_t rows = element_count(kernel.outer_extents()) / (in_columns ? lanes : 1);
    const std::int64_t steps = element_count(kernel.row_extents()) / (in_columns ? 1 : lanes);
    // With rows enough to fill the device, sharing one among more threads only adds barriers.
    const int least_steps = in_columns && rows >= limits.busy_threads ? 256 : 4;
    RowLayout layout = lay_out_rows(in_columns || rows_take_turns(kernel), rows, steps, least_steps, threads);
    layout.lanes = lanes;
    layout.lanes_across = in_columns;
    return layout;
}

Shader print_reduction(const Kernel& kernel, const Dialect& dialect, const Limits& limits) {
    return ReductionPrinter(kernel, dialect, limits).print();
}

}  // namespace ferrule::gpu
