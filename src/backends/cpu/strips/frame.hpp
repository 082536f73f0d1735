#pragma once

#include <span>

#include "backends/cpu/strips/routine.hpp"
#include "backends/cpu/strips/tiling.hpp"

namespace ferrule::cpu {

/// Runs a routine on one thread, and remembers what one strip can pass on to the next. It lasts for one run of a
/// kernel at most, since what it remembers came from the buffers.
class Frame {
public:
    /// `memory` has `routine.frame_bytes`.
    Frame(const Routine& routine, std::byte* memory, std::span<std::byte* const> buffers)
        : routine_(routine), memory_(memory), values_(reinterpret_cast<std::byte**>(memory)), buffers_(buffers) {}

    /// `box` is no larger than the routine's strip.
    void run(const Box& box, std::span<std::byte* const> arguments = {});
    /// Runs over a box of any size, a strip at a time. `tile_slot` stands for `tile`, which starts at the box's origin.
    void cover(const Box& box, std::byte* tile);
    /// Valid until the next run.
    const std::byte* result(std::size_t number) const { return values_[routine_.results[number]]; }

private:
    void execute(const Pass& pass, std::byte*& value, std::span<std::byte* const> arguments);
    void ramp(const Pass& pass, std::int64_t* out) const;
    void spread(const Pass& pass, std::byte* out) const;
    std::byte* load(const Pass& pass, std::byte* out) const;
    void store(const Pass& pass) const;
    void copy(const Pass& pass) const;

    std::pair<std::byte*, std::int64_t> locate(int slot, const Linear& index) const;
    Move plan_move(const Pass& pass, std::byte* strip, DimensionSet dimensions) const;
    bool clip(const Pass& pass, Move& move) const;
    std::int64_t at_origin(const Linear& linear) const;
    StripShape size_of(DimensionSet dimensions) const;
    StripShape strides_of(DimensionSet dimensions) const;

    const Routine& routine_;
    std::byte* memory_;
    std::byte** values_;
    std::span<std::byte* const> buffers_;
    std::byte* tile_ = nullptr;
    const Box* tile_box_ = nullptr;
    bool started_ = false;
    decltype(Box::origin) origin_{};
    StripShape size_{1, 1, 1, 1};
};

}  // namespace ferrule::cpu
