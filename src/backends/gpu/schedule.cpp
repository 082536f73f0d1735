#include "backends/gpu/schedule.hpp"

#include <algorithm>

#include "backends/gpu/shaders.hpp"
#include "base/dtype.hpp"
#include "base/math.hpp"
#include "device/backend.hpp"
#include "kernel/builder.hpp"
#include "kernel/divisions.hpp"
#include "kernel/transform.hpp"

namespace ferrule::gpu {
namespace {

using kernel::Builder;
using kernel::Coordinates;
using kernel::Guard;
using kernel::Id;
using kernel::Index;
using kernel::Kernel;
using Kind = kernel::Instruction::Kind;

/// A short row costs less written out than shared among threads. A middling one does too, if the rows keep the device
/// busy and neighbouring threads still load from the same cache lines.
bool is_worth_unrolling(const Kernel& kernel, const Limits& limits) {
    const std::int64_t length = element_count(kernel.row_extents());
    if (length > 64 || length * std::ssize(kernel.code) > 1024) return false;
    return length <= 16 ||
           (element_count(kernel.outer_extents()) >= limits.busy_threads / 8 && !has_dense_rows(kernel));
}

/// A kernel's space with each row cut into pieces: (piece, outer..., position in the piece).
struct Pieces {
    Pieces(const Kernel& kernel, std::int64_t length)
        : outer(kernel.outer_extents()),
          count(ceil_div(element_count(kernel.row_extents()), length)),
          builder(extents(length), 1) {
        const Coordinates axes = builder.axes();
        const Index position = (axes.front() * length) + axes.back();
        point.assign(axes.begin() + 1, axes.end() - 1);
        partial = (axes.front() * element_count(outer)) + flatten(point, outer);
        std::ranges::copy(unflatten(position, kernel.row_extents()), std::back_inserter(point));
        inside = Guard::less(position, element_count(kernel.row_extents())) && kernel.live.substitute(point);
    }

    Shape extents(std::int64_t length) const {
        Shape shape{count};
        shape.insert(shape.end(), outer.begin(), outer.end());
        shape.push_back(length);
        return shape;
    }

    /// `term` inside the row, and past its end a value that changes nothing.
    Id masked(Op op, Id term) {
        return builder.choose(inside, term, builder.constant(identity(op, builder.type_of(term))));
    }

    Shape outer;
    std::int64_t count;
    Builder builder;
    /// The point in the kernel's own space, if `inside`.
    Coordinates point;
    Guard inside;
    /// Where the piece's total goes in an array of [count, outer...].
    Index partial;
};

/// The space (outer..., piece), whose rows are the totals of pieces.
struct Partials {
    explicit Partials(const Pieces& pieces) : builder(extents(pieces), 1), outer_point(builder.axes()) {
        const Index piece = outer_point.back();
        outer_point.pop_back();
        partial = (piece * element_count(pieces.outer)) + flatten(outer_point, pieces.outer);
    }

    static Shape extents(const Pieces& pieces) {
        Shape shape = pieces.outer;
        shape.push_back(pieces.count);
        return shape;
    }

    Builder builder;
    Coordinates outer_point;
    Index partial;
};

class Scheduler {
public:
    Scheduler(const Kernel& kernel, const Dialect& dialect, const Limits& limits) : dialect_(dialect), limits_(limits) {
        schedule_.first_scratch_slot = slots_used(kernel).back().slot + 1;
        add(kernel);
    }

    Schedule take() && { return std::move(schedule_); }

private:
    void add(const Kernel& original) {
        const Kernel kernel = merge_axes(original);
        if (kernel.has(Kind::scan)) {
            add_scan(kernel);
        } else if (!kernel.has(Kind::reduce)) {
            schedule_.shaders.push_back(print_elementwise(kernel, dialect_, limits_));
        } else if (is_worth_unrolling(kernel, limits_)) {
            add(unroll_row(kernel));
        } else {
            add_reduction(without_divisions(kernel));
        }
    }

    int add_scratch(const Pieces& pieces, DType type) {
        return add_scratch(pieces.count * element_count(pieces.outer), type);
    }

    int add_scratch(std::int64_t count, DType type) {
        schedule_.scratch_offsets.push_back(schedule_.workspace_bytes);
        schedule_.workspace_bytes += round_up(count * size_of(type), device::alignment);
        return schedule_.first_scratch_slot + static_cast<int>(schedule_.scratch_offsets.size()) - 1;
    }

    /// Rows are cut up when they are too few to fill the device, or so long that one thread's sum would lose precision.
    void add_reduction(const Kernel& kernel) {
        const RowLayout layout = reduction_layout(kernel, limits_);
        const std::int64_t stride = std::int64_t{layout.along} * (layout.lanes_across ? 1 : layout.lanes);
        const std::int64_t steps = ceil_div(element_count(kernel.row_extents()), stride);
        const std::int64_t work = element_count(kernel.extents) / layout.lanes;
        const bool too_long = steps > (work / steps < limits_.busy_threads ? 32 : 512);
        const kernel::Sweeps parts = split_into_sweeps(kernel);
        if (!too_long || parts.sweeps.size() > 1) {
            schedule_.shaders.push_back(print_reduction(kernel, dialect_, limits_));
            return;
        }
        const std::int64_t piece_steps = std::clamp<std::int64_t>(round_up(work / limits_.busy_threads / 4, 4), 8, 32);
        Pieces pieces(kernel, piece_steps * stride);
        Partials partials(pieces);
        const kernel::Sweep& sweep = parts.sweeps[0];
        std::vector<Id> totals;
        for (const Id term : pieces.builder.splice(sweep.body, pieces.point, {}, pieces.inside)) {
            const Op op = sweep.reductions[totals.size()];
            const DType type = pieces.builder.type_of(term);
            const int slot = add_scratch(pieces, type);
            pieces.builder.store(slot, type, pieces.partial, pieces.builder.reduce(op, pieces.masked(op, term)));
            totals.push_back(partials.builder.reduce(op, partials.builder.load(slot, type, partials.partial)));
        }
        partials.builder.splice(parts.finish, partials.outer_point, totals);
        schedule_.shaders.push_back(print_reduction(std::move(pieces.builder).finish(), dialect_, limits_));
        add(std::move(partials.builder).finish());
    }

    void add_scan(const Kernel& kernel) {
        const ScanLayout layout = scan_layout(kernel, limits_);
        if (layout.pieces == 1) {
            schedule_.shaders.push_back(print_scan(kernel, dialect_, limits_));
        } else if (dialect_.starts_groups_in_order() && layout.threads.across == 1 && size_of(layout.type) == 4) {
            const int cells = add_zeros(2 * layout.pieces * element_count(kernel.outer_extents()), u64);
            schedule_.shaders.push_back(print_scan(kernel, dialect_, limits_, cells));
        } else {
            add_scan_in_steps(kernel, layout.length());
        }
    }

    int add_zeros(std::int64_t count, DType type) {
        const int slot = add_scratch(count, type);
        Builder clear({count});
        clear.store(slot, type, clear.axis(0), clear.constant(Literal::of(type, 0)));
        add(std::move(clear).finish());
        return slot;
    }

    /// The total of each piece, a scan of those, and each piece's scan on top of that.
    void add_scan_in_steps(const Kernel& kernel, std::int64_t length) {
        const kernel::ScanParts parts = split_at_scan(kernel);
        const auto term_in = [&](Pieces& pieces) {
            return pieces.masked(parts.op, pieces.builder.splice(parts.term, pieces.point, {}, pieces.inside)[0]);
        };
        Pieces first(kernel, length);
        const Id total = first.builder.reduce(parts.op, term_in(first));
        const DType type = first.builder.type_of(total);
        const int totals = add_scratch(first, type);
        const int carries = add_scratch(first, type);
        first.builder.store(totals, type, first.partial, total);

        Partials second(first);
        second.builder.store(carries, type, second.partial,
                             second.builder.scan(parts.op, second.builder.load(totals, type, second.partial)));

        Pieces third(kernel, length);
        Builder& builder = third.builder;
        const Guard has_carry = Guard::less(0, builder.axis(0));
        const Id own = builder.scan(parts.op, term_in(third));
        const Id carry = builder.load(carries, type, third.partial - element_count(third.outer), has_carry);
        const Id sum = builder.choose(has_carry, builder.map(parts.op, {carry, own}), own);
        builder.splice(parts.finish, third.point, std::span(&sum, 1), third.inside);

        add(std::move(first.builder).finish());
        add(std::move(second.builder).finish());
        add(std::move(builder).finish());
    }

    const Dialect& dialect_;
    const Limits& limits_;
    Schedule schedule_;
};

}  // namespace

Schedule schedule(const Kernel& kernel, const Dialect& dialect, const Limits& limits) {
    return Scheduler(kernel, dialect, limits).take();
}

}  // namespace ferrule::gpu
