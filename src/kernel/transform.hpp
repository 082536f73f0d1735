#pragma once

#include <optional>

#include "kernel/kernel.hpp"

namespace ferrule::kernel {

/// The same kernel or hook over another space: its old axis `i` is at `coordinates[i]`, an index over the new axes.
Kernel reindex(const Kernel& kernel, Shape extents, int row_rank, std::span<const Index> coordinates);

/// The same kernel with axes of extent 1 dropped, and neighbouring axes merged wherever every index allows it.
/// The result may have no axes at all.
Kernel merge_axes(const Kernel& kernel);

/// The same kernel, with `renumbered(slot)` in place of each slot that it loads from or stores to.
Kernel renumber_slots(Kernel kernel, const std::function<int(int)>& renumbered);

/// One walk along a row. Its arguments are the totals of all earlier sweeps, in order.
struct Sweep {
    /// Gives one term for each of `reductions`, and may store.
    Kernel body;
    std::vector<Op> reductions;
};

/// A kernel with reductions, as hooks without any.
struct Sweeps {
    std::vector<Sweep> sweeps;
    /// The stores that happen once for a row, over the outer axes alone. Its arguments are all the totals.
    Kernel finish;
};

Sweeps split_into_sweeps(const Kernel& kernel);

/// A kernel with a scan, as hooks without one.
struct ScanParts {
    Op op = Op::add;
    /// Gives the term at one point.
    Kernel term;
    /// Stores. Its argument is the running total at that point.
    Kernel finish;
};

ScanParts split_at_scan(const Kernel& kernel);

/// A kernel with reductions as one with no row, in which each point does a whole row. For short rows.
Kernel unroll_row(const Kernel& kernel);

}  // namespace ferrule::kernel
