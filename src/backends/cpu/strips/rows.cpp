#include "backends/cpu/strips/rows.hpp"

#include <algorithm>
#include <bit>

#include "base/math.hpp"
#include "kernel/transform.hpp"

namespace ferrule::cpu {
namespace {

/// Enough tasks to keep a large machine busy.
constexpr std::int64_t ample_tasks = 64;
/// A strip may be this long to hold a row. The few values that are live at once still fit the first-level cache.
constexpr std::int64_t longest_whole_row = 2 * strip_points;

Totals choose_totals(const kernel::Kernel& kernel) {
    const int last_outer = kernel.rank() - kernel.row_rank - 1;
    if (last_outer < 0) return Totals::per_row;
    if (element_count(kernel.row_extents()) < 8) return Totals::per_column;
    int votes_for_columns = 0;
    for (const kernel::Instruction& load : kernel.code) {
        if (load.kind != kernel::Instruction::Kind::load || (load.axes & kernel.row_axes()) == 0) continue;
        const std::int64_t across = std::abs(load.index.stride(last_outer).value_or(2));
        const int innermost = static_cast<int>(std::bit_width(load.axes & kernel.row_axes())) - 1;
        const std::int64_t along = std::abs(load.index.stride(innermost).value_or(2));
        // Rows that take turns within a cache line, as small groups of channels do, are better walked together too.
        const bool take_turns =
            kernel.row_rank > 1 && across < line_points && across == along * kernel.extents[innermost];
        if (across != 0 && along != 0) votes_for_columns += across <= along || take_turns ? 1 : -1;
    }
    return votes_for_columns > 0 ? Totals::per_column : Totals::per_row;
}

Shape arranged_extents(const kernel::Kernel& kernel, Totals totals) {
    Shape extents = kernel.extents;
    if (totals == Totals::per_column) std::ranges::rotate(extents, extents.end() - kernel.row_rank);
    return extents;
}

}  // namespace

RowLayout::RowLayout(const kernel::Kernel& kernel)
    : totals_(choose_totals(kernel)),
      row_rank_(kernel.row_rank),
      extents_(arranged_extents(kernel, totals_)),
      strip_(choose_strip({.extents = extents_, .code = {}, .stores = {}, .results = {}}, extents_)),
      bands_(grid(false)),
      along_(grid(true)) {
    const std::int64_t band_points = bands_.capacity() * element_count(kernel.row_extents());
    parts_ =
        std::clamp<std::int64_t>(ample_tasks / bands_.count(), 1, std::max<std::int64_t>(band_points / task_points, 1));
}

Grid RowLayout::grid(bool of_row) const {
    const int rank = static_cast<int>(extents_.size());
    const bool row_first = totals_ == Totals::per_column;
    const int cut = row_first ? row_rank_ : rank - row_rank_;
    return of_row == row_first ? Grid(extents_, strip_, 0, cut) : Grid(extents_, strip_, cut, rank);
}

kernel::Kernel RowLayout::arrange(const kernel::Kernel& hook) const {
    const int rank = static_cast<int>(extents_.size());
    kernel::Coordinates coordinates;
    for (int axis = 0; axis < hook.rank(); ++axis) {
        const int place = totals_ == Totals::per_column ? (axis + row_rank_) % rank : axis;
        coordinates.push_back(kernel::Index::axis(place, extents_[place]));
    }
    return kernel::reindex(hook, extents_, 0, coordinates);
}

Routine RowLayout::routine(const kernel::Kernel& hook, kernel::AxisSet argument_axes) const {
    return {arrange(hook), strip_, argument_axes};
}

LiveRegion RowLayout::live(const kernel::Kernel& hook) const {
    return hook.live.always() ? LiveRegion() : LiveRegion(arrange(hook).live, extents_, strip_);
}

kernel::AxisSet RowLayout::outer_axes() const {
    const kernel::AxisSet axes = (kernel::AxisSet{1} << (extents_.size() - row_rank_)) - 1;
    return totals_ == Totals::per_column ? axes << row_rank_ : axes;
}

std::pair<std::int64_t, std::int64_t> RowLayout::matrix(const Box& box) const {
    if (totals_ == Totals::per_row) return {bands_.points(box), along_.points(box)};
    return {along_.points(box), bands_.points(box)};
}

std::int64_t RowLayout::bands_per_task() const {
    return std::max<std::int64_t>(task_points / (bands_.capacity() * along_.capacity()) / along_.count(), 1);
}

std::size_t RowLayout::totals_bytes() const {
    return round_up(bands_.capacity() * sizeof(double), 64);
}

std::optional<Shape> strip_of_whole_rows(const kernel::Kernel& kernel) {
    const Shape row = kernel.row_extents();
    // Totals matter even where no point of a bounded row is live.
    if (element_count(row) > longest_whole_row || kernel.row_rank > strip_rank ||
        (kernel.live.axes() & kernel.row_axes()) != 0 || choose_totals(kernel) != Totals::per_row) {
        return std::nullopt;
    }
    Shape strip = choose_strip({.extents = kernel.extents, .code = {}, .stores = {}, .results = {}}, kernel.extents);
    std::ranges::copy(row, strip.end() - kernel.row_rank);
    return strip;
}

Combiner::Combiner(Op op, DType type, Totals totals)
    : fold_(fold_loop(op, type, totals)), merge_(map_loop(op, type)), fill_(load_loop(size_of(type))) {
    identity(op, type).store(reinterpret_cast<std::byte*>(&identity_));
}

void Combiner::reset(std::byte* totals, std::int64_t count) const {
    fill(fill_, totals, count, identity_);
}

}  // namespace ferrule::cpu
