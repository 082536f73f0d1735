#pragma once

#include <map>

#include "backends/vulkan/pipeline.hpp"
#include "base/dtype.hpp"
#include "kernel/contraction.hpp"

namespace ferrule::vulkan {

/// The channels in a run of halves, and in one of wider numbers.
inline constexpr int half_lanes = 8;
inline constexpr int real_lanes = 4;

/// Writes what a template needs before its own text: its constants, and its hooks as functions of `uint` coordinates.
class TemplateText {
public:
    /// A template holds a run as 8 halves in a uvec4 if `held` is f16 or bf16, which it then calls `Half`, and else as
    /// a `real4` of that type.
    explicit TemplateText(DType held);

    int lanes() const { return is_half(held_) ? half_lanes : real_lanes; }

    void define(std::initializer_list<std::pair<std::string_view, std::int64_t>> constants);
    void define_table(std::string_view name, const Shape& numbers);

    /// `load_input`. Hook `i` gives the runs, counted by the last coordinate, from `first_runs[i]` on.
    void add_input(std::span<const kernel::Kernel> hooks, const Shape& first_runs = {0});
    /// `load_weights`, which gives a run of the packed weights by its number.
    void add_weights(int slot, std::int64_t elements);
    /// `PACKED_RUNS`, the packed weights as an array, for a template that reads them by itself.
    void add_weights_address(int slot);
    /// `link(layer, row, channel, sum)`, which applies that layer's store hook, of one lane, and gives its result.
    void add_links(std::span<const kernel::Kernel> hooks);
    /// `store_output`, which takes the sums after the coordinates, in vectors of four. If the problem is bounded,
    /// also `BOUNDED` and `is_live`, which tests a tile of the given size from its first coordinates.
    void add_output(const kernel::Kernel& hook, const Shape& tile);

    /// The text and the slots.
    Source finish(std::string_view body) &&;

private:
    std::string held_type() const { return is_half(held_) ? "uvec4" : "real4"; }
    std::string print_load(const kernel::Kernel& hook);
    void note_slots(const kernel::Kernel& hook);

    DType held_;
    std::string text_;
    std::map<int, kernel::SlotUse> slots_;
};

}  // namespace ferrule::vulkan
