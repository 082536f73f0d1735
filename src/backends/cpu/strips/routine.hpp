#pragma once

#include <array>
#include <utility>
#include <vector>

#include "backends/cpu/strips/loops.hpp"
#include "kernel/kernel.hpp"

namespace ferrule::cpu {

/// A set of the dimensions of a strip: bit `i` stands for dimension `i`.
using DimensionSet = unsigned;

/// The slot of a thread's private copy of part of a tensor. Its index is a plain sum of multiples of axes.
inline constexpr int tile_slot = -1;

/// A constant plus multiples of axes.
struct Linear {
    std::int64_t constant = 0;
    /// Axis and factor.
    std::vector<std::pair<int, std::int64_t>> terms;
    /// The factors of the axes that are dimensions of the strip.
    StripShape steps{};
    /// Multiples of the call's extents, which count as part of the constant.
    std::vector<kernel::Index::Term> extents{};
};

/// One loop over a strip. Its result is an array that is dense over `dimensions` and is named by the pass's position.
struct Pass {
    enum class Kind : std::uint8_t {
        constant,  ///< the bytes of `bits`
        argument,  ///< the caller's array number `slot`
        ramp,      ///< `index`, as i64
        table,     ///< the entry of `table` at the position along axis `slot`
        map,       ///< `loop` of the operands, which have the same dimensions
        fold,      ///< `row_loop` of operand 0 into a total for each `row`, starting from `bits`
        rows,      ///< `row_loop` of operand 0, which has the same dimensions
        spread,    ///< operand 0, repeated along the dimensions that it lacks
        load,      ///< buffer `slot` at `index` plus operand 1, if there is one; `bits` where a bound is negative
        store,     ///< writes operand 0 likewise
        copy,      ///< a load without bounds, straight into buffer `target_slot` at `target`
    };

    Kind kind = Kind::constant;
    DType type = f32;
    std::array<int, 3> operands{-1, -1, -1};
    /// The axes that the value depends on.
    kernel::AxisSet axes = 0;
    DimensionSet dimensions = 0;
    MapLoop loop = nullptr;
    RowLoop row_loop = nullptr;
    DimensionSet row = 0;
    MoveLoop move = nullptr;
    int slot = 0;
    std::uint64_t bits = 0;
    Linear index{};
    /// Each varies along one dimension at most, so together they cut a box out of the strip.
    std::vector<Linear> bounds{};
    std::vector<std::int64_t> table{};
    int target_slot = 0;
    Linear target{};

    /// True if the result is kept, and made again only when the strip moves along `axes` or changes its size.
    bool kept = false;
    /// Where the result lies in a frame's memory.
    std::size_t place = 0;
    std::size_t element_bytes = 0;

    bool writes() const { return kind == Kind::store || kind == Kind::copy; }
};

/// A kernel or hook as passes over a strip. If it has reductions, the strip holds whole rows.
///
/// A value is computed only over the dimensions that it varies along. So a bias, the scale of a row or the offsets of a
/// resized image cost little, and nothing at all while the strip moves along other axes.
struct Routine {
    Routine() = default;
    /// `size` is that of the largest strip. Arguments are functions of `argument_axes`, and dense over those. Results
    /// are dense over the whole strip. Buffers from `first_changing_slot` on may change between runs of a frame.
    Routine(const kernel::Kernel& kernel, Shape size, kernel::AxisSet argument_axes = 0,
            int first_changing_slot = INT32_MAX);

    Shape strip;
    /// The axis that each dimension of the strip runs along. Unused dimensions come first, and have -1.
    std::array<int, strip_rank> axis_of{};
    std::vector<Pass> passes;
    std::vector<int> results;
    /// The memory that a `Frame` needs.
    std::size_t frame_bytes = 0;
};

}  // namespace ferrule::cpu
