#pragma once

#include "backends/gpu/schedule.hpp"

// The three forms of shader. Each does its kernel in one launch; `schedule` first cuts up rows that are too long for
// it.

namespace ferrule::gpu {

/// How a group's threads are laid over rows: `along` threads share a row, and the group takes `across` rows.
/// Neighbouring threads touch neighbouring memory, so in columns they take different rows.
struct RowLayout {
    bool in_columns = false;
    int along = 1;
    int across = 1;
    /// Points that a thread takes at once.
    int lanes = 1;
    /// In a reduction, whether those are points of different rows, or else neighbours in one.
    bool lanes_across = false;

    /// Statements that define the thread's `place` in its row, its `row`, and whether that row is `live`.
    std::string print_position(std::int64_t rows, const Dialect& dialect, DType index_type) const;
    /// The distance in threads between neighbours in a row.
    int spacing() const { return in_columns ? across : 1; }
};

/// Lays out threads for rows of `steps` steps, so that each takes at least `least_steps` where there are that many.
RowLayout lay_out_rows(bool in_columns, std::int64_t rows, std::int64_t steps, int least_steps, int threads);
/// True if the kernel's memory is contiguous across its rows rather than along them.
bool runs_in_columns(const kernel::Kernel& kernel);
/// True if neighbouring rows share cache lines, as small groups of channels do.
bool rows_take_turns(const kernel::Kernel& kernel);
/// True if each row lies in one piece, apart from the others.
bool has_dense_rows(const kernel::Kernel& kernel);

Shader print_elementwise(const kernel::Kernel& kernel, const Dialect& dialect, const Limits& limits);

RowLayout reduction_layout(const kernel::Kernel& kernel, const Limits& limits);
Shader print_reduction(const kernel::Kernel& kernel, const Dialect& dialect, const Limits& limits);

/// Each row is cut into `pieces`, in which each thread takes its lanes `rounds` times.
struct ScanLayout {
    RowLayout threads;
    /// That of the running totals, which is an arithmetic one.
    DType type = f32;
    int rounds = 1;
    std::int64_t pieces = 1;

    /// The points in a piece.
    std::int64_t length() const { return std::int64_t{threads.along} * threads.lanes * rounds; }
};

ScanLayout scan_layout(const kernel::Kernel& kernel, const Limits& limits);
/// Rows of several pieces need a group for each, and `Dialect::look_back` with its cells in `cells_slot`.
Shader print_scan(const kernel::Kernel& kernel, const Dialect& dialect, const Limits& limits, int cells_slot = -1);

}  // namespace ferrule::gpu
