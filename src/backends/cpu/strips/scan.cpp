#include <algorithm>

#include "backends/cpu/strips/compile.hpp"
#include "backends/cpu/strips/rows.hpp"
#include "base/math.hpp"
#include "kernel/builder.hpp"
#include "kernel/transform.hpp"

namespace ferrule::cpu {
namespace {

DType type_of(const kernel::ScanParts& parts) {
    return arithmetic_type(parts.term.code[parts.term.results[0]].type);
}

/// Makes a running sum of f32 one of f64. The chain of additions takes no longer, and a long row does not drift.
kernel::ScanParts widened(kernel::ScanParts parts) {
    if (parts.op != Op::add || type_of(parts) != f32) return parts;
    kernel::Builder term(parts.term.extents);
    term.result(term.cast(term.splice(parts.term, term.axes())[0], f64));
    kernel::Builder finish(parts.finish.extents);
    const kernel::Id total = finish.cast(finish.argument(0, f64), f32);
    finish.splice(parts.finish, finish.axes(), std::span(&total, 1));
    return {parts.op, std::move(term).finish(), std::move(finish).finish()};
}

/// A band that is cut into parts is walked twice: for the total of each part, and then from the total before it.
class Scan final : public Executable {
public:
    Scan(const kernel::Kernel& kernel, const kernel::ScanParts& parts)
        : layout_(kernel),
          term_(layout_.routine(parts.term, 0)),
          finish_(layout_.routine(parts.finish, (kernel::AxisSet{1} << kernel.rank()) - 1)),
          combiner_(parts.op, type_of(parts), layout_.totals()),
          scan_(scan_loop(parts.op, type_of(parts), layout_.totals())) {}

    std::size_t workspace_bytes() const override {
        return layout_.parts() == 1 ? 0 : pieces() * layout_.totals_bytes();
    }

    std::size_t scratch_bytes() const override {
        return term_.frame_bytes + finish_.frame_bytes + layout_.totals_bytes() + (strip_points * sizeof(double));
    }

    void run(const Context& context) const override {
        if (layout_.parts() > 1) context.team.run(pieces(), [&](Worker& worker) { total_parts(context, worker); });
        context.team.run(ceil_div(pieces(), layout_.bands_per_task()),
                         [&](Worker& worker) { scan_parts(context, worker); });
    }

private:
    /// The parts of all bands.
    std::int64_t pieces() const { return layout_.bands().count() * layout_.parts(); }
    std::byte* totals_of(const Context& context, std::int64_t piece) const {
        return context.workspace + (piece * layout_.totals_bytes());
    }

    /// Resets `totals` for a piece's band, and gives the number of rows in it.
    std::int64_t enter(std::int64_t piece, Box& box, std::byte* totals) const {
        layout_.bands().place(box, piece / layout_.parts());
        combiner_.reset(totals, layout_.bands().points(box));
        return layout_.bands().points(box);
    }

    template <class Visit>
    void walk(std::int64_t piece, Box& box, Visit visit) const {
        const std::int64_t part = piece % layout_.parts();
        layout_.along().place(box, layout_.first_strip(part));
        for (std::int64_t left = layout_.first_strip(part + 1) - layout_.first_strip(part); left > 0; --left) {
            visit();
            layout_.along().advance(box);
        }
    }

    void total_parts(const Context& context, Worker& worker) const {
        Frame term(term_, worker.scratch(), context.buffers);
        Box box{};
        while (const auto piece = worker.next()) {
            std::byte* totals = totals_of(context, *piece);
            enter(*piece, box, totals);
            walk(*piece, box, [&] {
                term.run(box);
                combiner_.fold(layout_.matrix(box), term.result(0), totals);
            });
        }
    }

    void scan_parts(const Context& context, Worker& worker) const {
        Frame term(term_, worker.scratch(), context.buffers);
        Frame finish(finish_, worker.scratch() + term_.frame_bytes, context.buffers);
        std::byte* const totals = worker.scratch() + term_.frame_bytes + finish_.frame_bytes;
        std::byte* const running = totals + layout_.totals_bytes();
        const std::int64_t per_task = layout_.bands_per_task();
        Box box{};
        while (const auto task = worker.next()) {
            for (std::int64_t piece = *task * per_task; piece < std::min((*task + 1) * per_task, pieces()); ++piece) {
                const std::int64_t rows = enter(piece, box, totals);
                for (std::int64_t before = piece - (piece % layout_.parts()); before < piece; ++before) {
                    combiner_.merge(totals, totals_of(context, before), rows);
                }
                walk(piece, box, [&] {
                    term.run(box);
                    const auto [height, width] = layout_.matrix(box);
                    scan_(height, width, term.result(0), totals, running);
                    finish.run(box, std::span(&running, 1));
                });
            }
        }
    }

    RowLayout layout_;
    Routine term_;
    Routine finish_;
    Combiner combiner_;
    ScanLoop scan_;
};

}  // namespace

std::shared_ptr<Executable> compile_scan(const kernel::Kernel& kernel) {
    return std::make_shared<Scan>(kernel, widened(kernel::split_at_scan(kernel)));
}

}  // namespace ferrule::cpu
