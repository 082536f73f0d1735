#include "backends/cpu/contraction/window.hpp"

#include <algorithm>

namespace ferrule::cpu {

Tile reach_of(const Tile& output, const kernel::SpatialAxis& down, const kernel::SpatialAxis& across) {
    Tile input = output;
    input.row = (output.row * down.stride) - down.padding;
    input.column = (output.column * across.stride) - across.padding;
    input.rows = ((output.rows - 1) * down.stride) + down.span();
    input.columns = ((output.columns - 1) * across.stride) + across.span();
    return input;
}

Window::Window(std::span<const kernel::Kernel> hooks, std::int64_t groups, const Tile& largest, ScratchPlan& plan,
               DType type)
    : live_(hooks[0], largest),
      element_bytes_(static_cast<std::int64_t>(size_of(type))),
      pixel_stride_(floats_for(largest.channels, type)),
      row_stride_(largest.columns * pixel_stride_),
      copy_(plan, largest.rows * row_stride_) {
    for (const kernel::Kernel& hook : hooks) {
        hooks_.emplace_back(hook, groups,
                            TileLayout{largest, largest.columns * largest.channels, largest.channels, type}, plan);
        extents_.push_back(hook.extents);
    }
}

void Window::start(const Thread& thread) const {
    for (const TileHook& hook : hooks_) hook.start(thread);
}

const float* Window::fill(const Thread& thread, const Tile& tile) const {
    float* const copy = copy_.in(thread.scratch);
    Tile rest = tile;
    for (std::size_t i = 0; i < hooks_.size(); ++i) {
        const Tile part = live_.clip(thread, rest.clipped(extents_[i]));
        if (i == 0) pad(copy, tile, part);
        if (!part.is_empty()) {
            const std::int64_t pixel =
                ((part.row - tile.row) * row_stride_) + ((part.column - tile.column) * pixel_stride_);
            hooks_[i].run(
                thread, part,
                reinterpret_cast<std::byte*>(copy + pixel) + ((part.channel - rest.channel) * element_bytes_));
        }
        rest.channel -= extents_[i].back();
    }
    return copy;
}

void Window::pad(float* copy, const Tile& tile, const Tile& inside) const {
    const std::int64_t left = inside.column - tile.column;
    for (std::int64_t row = tile.row; row < tile.row + tile.rows; ++row, copy += row_stride_) {
        const auto clear = [&](std::int64_t first, std::int64_t end) {
            std::fill(copy + (first * pixel_stride_), copy + (end * pixel_stride_), 0.0F);
        };
        if (row < inside.row || row >= inside.row + inside.rows || inside.columns <= 0) {
            clear(0, tile.columns);
        } else {
            clear(0, left);
            clear(left + inside.columns, tile.columns);
        }
    }
}

Source::Source(const kernel::Kernel& hook, const Tile& largest, ScratchPlan& plan)
    : extents_(hook.extents), live_(hook, largest), view_(match_pixels(hook)) {
    if (!view_) window_.emplace(std::span(&hook, 1), 1, largest, plan);
}

void Source::start(const Thread& thread) const {
    if (window_) window_->start(thread);
}

Image Source::open(const Thread& thread, const Tile& tile) const {
    if (window_) {
        return {.values = window_->fill(thread, tile),
                .row_stride = window_->row_stride(),
                .pixel_stride = window_->pixel_stride(),
                .end_row = tile.rows,
                .end_column = tile.columns};
    }
    const Tile whole = live_.clip(thread, {.rows = extents_[1], .columns = extents_[2]});
    return {.values = thread.floats(view_->slot),
            .offset = tile.offset_in(*view_),
            .row_stride = view_->strides[1],
            .pixel_stride = view_->strides[2],
            .first_row = -tile.row,
            .end_row = whole.rows - tile.row,
            .first_column = -tile.column,
            .end_column = whole.columns - tile.column};
}

void Source::foresee(const Thread& thread, const Tile& tile, Prefetcher& prefetcher) const {
    if (view_) prefetcher.add(thread, *view_, tile.clipped(extents_));
}

}  // namespace ferrule::cpu
