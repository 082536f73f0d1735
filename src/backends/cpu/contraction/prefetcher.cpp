#include "backends/cpu/contraction/prefetcher.hpp"

#include "base/math.hpp"

namespace ferrule::cpu {
namespace {

constexpr std::int64_t line_bytes = 64;
constexpr std::int64_t float_bytes = sizeof(float);

}  // namespace

void Prefetcher::add(const Thread& thread, const kernel::View& view, const Tile& tile) {
    if (added_ == tiles_.size() || tile.is_empty() || view.strides[2] != tile.channels) return;
    const std::int64_t length = tile.columns * tile.channels * float_bytes;
    const float* start = thread.floats(view.slot) + tile.offset_in(view);
    tiles_[added_++] = {reinterpret_cast<const char*>(start), length, view.strides[1] * float_bytes, tile.rows};
    lines_ += tile.rows * ceil_div(length, line_bytes);
}

void Prefetcher::fetch(std::int64_t lines) {
    while (lines > 0 && done_ < added_) {
        Rows& rows = tiles_[done_];
        for (; lines > 0 && position_ < rows.length; --lines, position_ += line_bytes) {
            __builtin_prefetch(rows.start + position_, 0, 2);
        }
        if (position_ < rows.length) return;
        position_ = 0;
        rows.start += rows.stride;
        if (--rows.count == 0) ++done_;
    }
}

}  // namespace ferrule::cpu
