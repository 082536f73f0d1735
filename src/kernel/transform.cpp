#include "kernel/transform.hpp"

#include <algorithm>

#include "kernel/splice.hpp"

namespace ferrule::kernel {
namespace {

using Kind = Instruction::Kind;

/// True if `index` treats one step of `outer` as `extent` steps of `inner`, and so do all operands inside it.
bool runs_on(const Index& index, int outer, int inner, std::int64_t extent) {
    std::int64_t mismatch = 0;
    for (const Index::Term& term : index.terms()) {
        const Atom& atom = *term.atom;
        if (!runs_on(atom.operand, outer, inner, extent)) return false;
        if (atom.kind == Atom::Kind::axis && atom.number == outer) mismatch += term.factor;
        if (atom.kind == Atom::Kind::axis && atom.number == inner) mismatch -= term.factor * extent;
    }
    return mismatch == 0;
}

bool can_merge(const Kernel& kernel, int outer, int inner) {
    bool possible = true;
    for_each_index(kernel,
                   [&](const Index& index) { possible &= runs_on(index, outer, inner, kernel.extents[inner]); });
    return possible;
}

bool varies_along_row(const Kernel& kernel, const Store& store) {
    return ((store.index.axes() | store.guard.axes()) & kernel.row_axes()) != 0;
}

/// For each instruction, how many sweeps must end before its value is known.
std::vector<int> sweeps_needed(const Kernel& kernel) {
    std::vector<int> needed;
    for (const Instruction& instruction : kernel.code) {
        int count = 0;
        for_each_dependency(instruction, [&](Id id) { count = std::max(count, needed[id]); });
        needed.push_back(instruction.kind == Kind::reduce ? count + 1 : count);
    }
    return needed;
}

void bind_as_arguments(Builder& builder, Splice& splice, const std::vector<Id>& totals, const Kernel& kernel) {
    int number = 0;
    for (const Id total : totals) splice.bind(total, builder.argument(number++, kernel.code[total].type));
}

}  // namespace

Kernel reindex(const Kernel& kernel, Shape extents, int row_rank, std::span<const Index> coordinates) {
    Builder builder(std::move(extents), row_rank);
    for (const Id result : builder.splice(kernel, coordinates)) builder.result(result);
    builder.set_live(kernel.live.substitute(coordinates));
    return std::move(builder).finish();
}

Kernel merge_axes(const Kernel& kernel) {
    // A run of merged axes is carried by its innermost one, with the others at 0.
    const int first_row_axis = kernel.rank() - kernel.row_rank;
    Shape extents;
    Axes carriers;
    for (int axis = 0; axis < kernel.rank(); ++axis) {
        if (kernel.extents[axis] == 1) continue;
        if (!carriers.empty() && (carriers.back() < first_row_axis) == (axis < first_row_axis) &&
            can_merge(kernel, carriers.back(), axis)) {
            extents.back() *= kernel.extents[axis];
            carriers.back() = axis;
        } else {
            extents.push_back(kernel.extents[axis]);
            carriers.push_back(axis);
        }
    }
    Coordinates coordinates(kernel.extents.size());
    for (int axis = 0; axis < std::ssize(carriers); ++axis)
        coordinates[carriers[axis]] = Index::axis(axis, extents[axis]);
    const auto row_rank = std::ranges::count_if(carriers, [&](int axis) { return axis >= first_row_axis; });
    return reindex(kernel, std::move(extents), static_cast<int>(row_rank), coordinates);
}

Kernel renumber_slots(Kernel kernel, const std::function<int(int)>& renumbered) {
    for (Instruction& instruction : kernel.code) {
        if (instruction.kind == Kind::load) instruction.slot = renumbered(instruction.slot);
    }
    for (Store& store : kernel.stores) store.slot = renumbered(store.slot);
    return kernel;
}

Sweeps split_into_sweeps(const Kernel& kernel) {
    const std::vector<int> needed = sweeps_needed(kernel);
    Sweeps result;
    std::vector<Id> totals;
    for (int round = 0; round <= std::ranges::max(needed); ++round) {
        Builder builder(kernel.extents);
        Splice splice(builder, kernel, builder.axes());
        bind_as_arguments(builder, splice, totals, kernel);
        std::vector<Op> reductions;
        for (Id id = 0; id < std::ssize(kernel.code); ++id) {
            if (kernel.code[id].kind != Kind::reduce || needed[id] != round + 1) continue;
            builder.result(splice.value(kernel.code[id].operands()[0]));
            reductions.push_back(kernel.code[id].op);
            totals.push_back(id);
        }
        for (const Store& store : kernel.stores) {
            if (varies_along_row(kernel, store) && needed[store.value] == round) splice.store(store);
        }
        builder.set_live(kernel.live);
        Sweep sweep{std::move(builder).finish(), std::move(reductions)};
        if (!sweep.body.code.empty()) result.sweeps.push_back(std::move(sweep));
    }

    Builder builder(kernel.outer_extents());
    Splice splice(builder, kernel, builder.axes());
    bind_as_arguments(builder, splice, totals, kernel);
    for (const Store& store : kernel.stores) {
        if (!varies_along_row(kernel, store)) splice.store(store);
    }
    builder.set_live(kernel.live.without(kernel.row_axes()));
    result.finish = std::move(builder).finish();
    return result;
}

ScanParts split_at_scan(const Kernel& kernel) {
    const auto scan = std::ranges::find(kernel.code, Kind::scan, &Instruction::kind);
    Builder term(kernel.extents);
    term.result(Splice(term, kernel, term.axes()).value(scan->operands()[0]));

    Builder finish(kernel.extents);
    Splice splice(finish, kernel, finish.axes());
    bind_as_arguments(finish, splice, {static_cast<Id>(scan - kernel.code.begin())}, kernel);
    for (const Store& store : kernel.stores) splice.store(store);
    return {scan->op, std::move(term).finish(), std::move(finish).finish()};
}

Kernel unroll_row(const Kernel& kernel) {
    const Sweeps parts = split_into_sweeps(kernel);
    const Shape row = kernel.row_extents();
    Builder builder(kernel.outer_extents());
    std::vector<Id> totals;
    for (const Sweep& sweep : parts.sweeps) {
        std::vector<Id> running;
        for (std::int64_t position = 0; position < element_count(row); ++position) {
            Coordinates point = builder.axes();
            std::ranges::copy(unflatten(position, row), std::back_inserter(point));
            std::vector<Id> terms = builder.splice(sweep.body, point, totals);
            for (std::size_t i = 0; i < running.size(); ++i) {
                terms[i] = builder.map(sweep.reductions[i], {running[i], terms[i]});
            }
            running = std::move(terms);
        }
        std::ranges::copy(running, std::back_inserter(totals));
    }
    builder.splice(parts.finish, builder.axes(), totals);
    builder.set_live(parts.finish.live);
    return std::move(builder).finish();
}

}  // namespace ferrule::kernel
