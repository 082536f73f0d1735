#include "compiler/formulas/sorting.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "base/dtype.hpp"
#include "base/math.hpp"
#include "ferrule/kernel.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/conversion.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/indexing.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/lowering.hpp"
#include "ops/trace.hpp"

// A merge sort of *entries*: u64 numbers with a 32-bit key above the complement of a position. No two are equal, so any
// sort of them is stable. The largest comes first, and none is 0, so a load past the end of a run gives an entry that
// loses to all others. Runs are [rows, runs, length], and none is kept longer than the count that is asked for.

namespace ferrule::compiler {
namespace {

constexpr std::int64_t low_half = 0xffffffff;
/// Runs of this length are made by counting, which is quadratic but has no dependent loads.
constexpr std::int64_t first_run_length = 32;
/// So are whole rows, up to this length, while all of them together take at most this many comparisons.
constexpr std::int64_t longest_counted_row = 512;
constexpr std::int64_t most_comparisons = 1 << 18;
/// The entries that one point merges, after a search for where they start.
constexpr std::int64_t merged_by_point = 16;
/// Choosing among blocks first pays from this length of theirs on.
constexpr std::int64_t least_block = 8;

std::int64_t extent_of(const Value& x, int axis) {
    return x.extent(axis).evaluate({});
}

/// Unsigned integers, of 32 bits where that is enough, that are in the order of the elements.
Value ordered_bits(const Value& x) {
    const bool is_wide = size_of(x.dtype()) == 8;
    const DType type = is_wide ? u64 : u32;
    const std::uint64_t sign = std::uint64_t{1} << (is_wide ? 63U : 31U);
    if (x.dtype() == boolean || is_unsigned(x.dtype())) return cast(x, type);
    if (!is_float(x.dtype())) return cast(x, type) ^ sign;
    const Value bits = bit_cast(ops::widen(x), type);
    // Both zeros are at `sign`.
    const Value magnitude = bits & (sign - 1);
    return where(isnan(x), sign | (sign - 1), where(bits < sign, sign + magnitude, sign - magnitude));
}

/// Cuts rows into runs, and puts each entry at the number of those in its run that beat it.
Value count_into_runs(const Value& entries, std::int64_t length, std::int64_t kept) {
    const std::int64_t row = extent_of(entries, 1);
    const Extents runs{entries.extent(0), ceil_div(row, length), length};
    const Writable sorted(full(entries.graph(), u64, {runs[0], runs[1], std::min(length, kept)}, 0));
    parallel_for_each(runs, [&](const Index& i) {
        const auto entry = [&](const Scalar& place) { return entries[{i[0], (i[1] * length) + place}]; };
        const Scalar own = entry(i[2]);
        sorted[{i[0], i[1], sum_over(length, [&](const Scalar& other) { return cast(entry(other) > own, i32); })}] =
            own;
        ops::Trace::current().procedure().overwrites = row % length == 0;
    });
    return sorted.value();
}

Value merge_pairs(const Value& runs, std::int64_t kept) {
    const std::int64_t length = std::min(2 * extent_of(runs, 2), kept);
    const std::int64_t share = std::min(length, merged_by_point);
    const std::int64_t pairs = ceil_div(extent_of(runs, 1), 2);
    const std::int64_t top = std::bit_floor(static_cast<std::uint64_t>(extent_of(runs, 2)));
    const Writable merged(full(runs.graph(), u64, {runs.extent(0), pairs, length}, 0));
    parallel_for_each({runs.extent(0), pairs, ceil_div(length, share)}, [&](const Index& i) {
        const auto left = [&](const Scalar& place) { return runs[{i[0], i[1] * 2, place}]; };
        const auto right = [&](const Scalar& place) { return runs[{i[0], (i[1] * 2) + 1, place}]; };
        const Scalar start = i[2] * share;
        // How many of the entries before `start` are the left run's, found bit by bit.
        Variable taken = 0;
        loop_over(length > share ? std::bit_width(static_cast<std::uint64_t>(top)) : 0, [&](const Scalar& bit) {
            const Scalar more = taken + (top >> bit);
            taken = where(more <= start && left(more - 1) > right(start - more), more, taken);
        });
        loop_over(share, [&](const Scalar& step) {
            const Scalar a = left(taken);
            const Scalar b = right(start + step - taken);
            merged[{i[0], i[1], start + step}] = maximum(a, b);
            taken += cast(a > b, i64);
        });
        ops::Trace::current().procedure().overwrites = true;
    });
    return merged.value();
}

/// The `count` largest entries of each row, in order.
Value merge_sort(const Value& entries, std::int64_t count) {
    if (count == 1) return max(entries, 1, {.keep_dims = true});
    const std::int64_t row = extent_of(entries, 1);
    const bool is_small = row <= longest_counted_row && extent_of(entries, 0) <= most_comparisons / (row * row);
    Value runs = count_into_runs(entries, is_small || row <= 2 * first_run_length ? row : first_run_length, count);
    while (extent_of(runs, 1) > 1) runs = merge_pairs(runs, count);
    return squeeze(runs, {1});
}

Value entries_of(const Value& keys) {
    require<Unsupported>(extent_of(keys, 1) < low_half, "a sort along 2^32 elements or more is not supported");
    return shift_left(keys, 32) | (low_half - arange(keys.graph(), keys.extent(1), u64));
}

Value positions_of(const Value& entries) {
    return cast(~entries & low_half, i64);
}

/// The positions of the `count` largest of each row of u64 keys that are below 2^32.
Value largest_first(const Value& keys, std::int64_t count) {
    const std::int64_t row = extent_of(keys, 1);
    const auto block = static_cast<std::int64_t>(std::sqrt(static_cast<double>(row) / static_cast<double>(count)));
    if (count == 1 || block < least_block) return positions_of(merge_sort(entries_of(keys), count));
    // The winners all lie in the `count` blocks whose best entries are best. Padding comes last, and so loses a tie.
    const Value entries = entries_of(pad(keys, {0}, {(ceil_div(row, block) * block) - row}));
    const Value blocks = reshape(entries, {keys.extent(0), -1, block});
    const Value chosen = positions_of(merge_sort(max(blocks, 2), count)) / block;
    return positions_of(merge_sort(flatten(gather_nd(blocks, expand_dims(chosen, {2}), 1), 1), count));
}

}  // namespace

Value sorted_positions(const Value& rows, bool descending, std::int64_t count) {
    const Value bits = ordered_bits(rows);
    const Value keys = cast(descending ? bits : ~bits, u64);
    if (bits.dtype() == u32) return largest_first(keys, count);
    // The second sort is stable, so it keeps the order of the first among equal high halves.
    const Value by_low = largest_first(keys & low_half, extent_of(rows, 1));
    return take_along_axis(by_low, largest_first(take_along_axis(shift_right(keys, 32), by_low, 1), count), 1);
}

}  // namespace ferrule::compiler
