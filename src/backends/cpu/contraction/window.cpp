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

Window::Window(std::span<const kernel::Kernel> hooks, const Tile& largest, ScratchPlan& plan)
    : pixel_stride_(largest.channels),
      row_stride_(largest.columns * pixel_stride_),
      copy_(plan, largest.rows * row_stride_) {
    const Tile size{.rows = largest.rows, .columns = largest.columns, .channels = largest.channels};
    for (const kernel::Kernel& hook : hooks) {
        hooks_.emplace_back(hook, size, row_stride_, pixel_stride_, plan);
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
        const Tile part = rest.clipped(extents_[i]);
        if (i == 0) pad(copy, tile, part);
        if (!part.is_empty()) {
            const std::int64_t pixel =
                ((part.row - tile.row) * row_stride_) + ((part.column - tile.column) * pixel_stride_);
            hooks_[i].run(thread, part, copy + pixel + (part.channel - rest.channel));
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

}  // namespace ferrule::cpu
