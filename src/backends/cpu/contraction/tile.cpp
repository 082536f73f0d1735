#include "backends/cpu/contraction/tile.hpp"

#include <algorithm>
#include <memory>

#include "backends/cpu/contraction/planar.hpp"
#include "backends/cpu/strips/frame.hpp"
#include "base/math.hpp"
#include "kernel/builder.hpp"

namespace ferrule::cpu {
namespace {

/// `hook` is over (group, image, row, column, channel).
Routine tile_routine(const kernel::Kernel& hook, const TileLayout& layout) {
    kernel::Builder builder(hook.extents);
    const kernel::Coordinates at = builder.axes();
    const kernel::Index place = kernel::offset_of(at, {0, 0, layout.row_stride, layout.pixel_stride, 1});
    if (hook.results.empty()) {
        const kernel::Id sum = builder.load(tile_slot, layout.type, place);
        builder.splice(hook, at, std::span(&sum, 1));
    } else {
        builder.store(tile_slot, layout.type, place, builder.splice(hook, at)[0]);
    }
    const kernel::Kernel whole = std::move(builder).finish();
    Shape limits{1, 1, layout.largest.rows, layout.largest.columns, layout.largest.channels};
    std::ranges::transform(limits, hook.extents, limits.begin(), std::ranges::min);
    return {whole, choose_strip(whole, limits)};
}

}  // namespace

Tile Tile::clipped(const Shape& extents) const {
    const auto clip = [](std::int64_t& start, std::int64_t& size, std::int64_t extent) {
        const std::int64_t end = std::min(start + size, extent);
        start = std::max<std::int64_t>(start, 0);
        size = end - start;
    };
    Tile tile = *this;
    clip(tile.row, tile.rows, extents[1]);
    clip(tile.column, tile.columns, extents[2]);
    clip(tile.channel, tile.channels, extents[3]);
    return tile;
}

std::int64_t Tile::offset_in(const kernel::View& view) const {
    const Shape& strides = view.strides;
    return view.offset + (image * strides[0]) + (row * strides[1]) + (column * strides[2]) + (channel * strides[3]);
}

Tile LiveTiles::clip(const Thread& thread, Tile tile) const {
    const std::array origin{tile.image, tile.row, tile.column, tile.channel};
    std::array<std::int64_t, 4> size{1, tile.rows, tile.columns, tile.channels};
    const bool any = region_.clip(origin.data(), size.data(), thread.buffers);
    tile.rows = size[1];
    tile.columns = any ? size[2] : 0;
    return tile;
}

std::size_t ScratchPlan::reserve(std::size_t bytes) {
    // A cache line to spare takes whatever a last vector writes past the end.
    return std::exchange(bytes_, bytes_ + round_up(bytes, 64) + 64);
}

LocalRoutine::LocalRoutine(Routine routine, ScratchPlan& plan)
    : routine_(std::move(routine)), memory_(plan, routine_.frame_bytes), frame_(plan, 1) {}

void LocalRoutine::start(const Thread& thread) const {
    std::construct_at(frame_.in(thread.scratch), routine_, memory_.in(thread.scratch), thread.buffers);
}

void LocalRoutine::cover(const Thread& thread, const Box& box, void* tile) const {
    frame_.in(thread.scratch)->cover(box, static_cast<std::byte*>(tile));
}

TileHook::TileHook(const kernel::Kernel& hook, std::int64_t groups, const TileLayout& layout, ScratchPlan& plan)
    : group_channels_(hook.extents.back() / groups),
      routine_(tile_routine(with_group_axis(hook, 3, groups), layout), plan) {}

void TileHook::run(const Thread& thread, const Tile& tile, void* copy) const {
    const Box box{{tile.channel / group_channels_, tile.image, tile.row, tile.column, tile.channel % group_channels_},
                  {1, 1, tile.rows, tile.columns, tile.channels}};
    routine_.cover(thread, box, copy);
}

std::optional<kernel::View> match_pixels(const kernel::Kernel& hook) {
    const std::optional<kernel::View> view = kernel::match_view(hook);
    return view && view->type == f32 && (view->strides.back() == 1 || hook.extents.back() == 1) ? view : std::nullopt;
}

double cycles_per_element(const kernel::Kernel& hook, std::int64_t groups) {
    const kernel::Kernel grouped = with_group_axis(hook, 3, groups);
    using Kind = kernel::Instruction::Kind;
    const int channels = grouped.rank() - 1;
    const double pass = 2.0 / vector_lanes();
    const auto access = [&](const kernel::Index& index) { return index.stride(channels) == 1 ? pass : 1.5; };
    double cycles = pass;
    for (const kernel::Instruction& instruction : grouped.code) {
        if ((instruction.axes & ~(kernel::AxisSet{1} << channels)) == 0) continue;
        if (instruction.kind == Kind::load) cycles += access(instruction.index);
        if (instruction.kind == Kind::map) cycles += is_costly(instruction.op) ? 8 * pass : pass;
    }
    for (const kernel::Store& store : grouped.stores) cycles += access(store.index);
    return cycles;
}

}  // namespace ferrule::cpu
