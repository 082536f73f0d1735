#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "base/dtype.hpp"
#include "base/op.hpp"

// The precompiled loops that kernels are put together from.

namespace ferrule::cpu {

/// The vector instructions in use, such as "AVX2".
std::string_view instruction_set();
/// The floats in one vector.
int vector_lanes();
/// What cost models take a core's clock to be. It starts two vector multiply-adds in a cycle.
inline constexpr double cycles_per_second = 3e9;

/// The type in which a strip holds values of `type`. Booleans are 0 or 1, as wide as the floats that they select.
constexpr DType held_type(DType type) {
    return type == boolean ? i32 : arithmetic_type(type);
}

/// `out[i] = f(a[i], b[i], c[i])` for `i < count`, and perhaps up to the end of the last vector. `out` may be `a`.
using MapLoop = void (*)(std::int64_t count, void* out, const void* a, const void* b, const void* c);

/// `type` is the arithmetic type of the last operand.
MapLoop map_loop(Op op, DType type);
/// Follows `Op::cast`. One of the types is a held type. Booleans are bytes here.
MapLoop convert_loop(DType from, DType to);

/// `1 / (1 + exp(-x))` in f32, or null where that is no faster than its four steps.
MapLoop logistic_loop();

/// Works on a dense matrix.
using RowLoop = void (*)(std::int64_t rows, std::int64_t columns, const void* matrix, void* out);

/// `exp(x - max(x)) / sum(exp(x - max(x)))` of each row in f32, or null likewise. It may write a vector past the end.
RowLoop softmax_loop();

/// Folds as `fold_loop` does, and writes the total so far at each term's place in `out`.
using ScanLoop = void (*)(std::int64_t rows, std::int64_t columns, const void* terms, void* totals, void* out);

enum class Totals : std::uint8_t { per_row, per_column };

/// Combines the terms of a matrix into running totals, one for each row or one for each column.
RowLoop fold_loop(Op op, DType type, Totals totals);
ScanLoop scan_loop(Op op, DType type, Totals totals);

/// The most axes that a strip extends along.
inline constexpr int strip_rank = 4;
using StripShape = std::array<std::int64_t, strip_rank>;

/// An entry of `Move::table` that stands for no element: a load gives the padding, and a store does nothing.
inline constexpr std::int64_t no_element = INT64_MIN;

/// A copy between a strip and memory. Strides are in elements.
struct Move {
    StripShape size;
    std::byte* strip;
    StripShape strip_strides;
    std::byte* memory;
    std::int64_t offset;
    StripShape memory_strides;
    /// Further offsets into memory, or null.
    const std::int64_t* table;
    StripShape table_strides;
    std::uint64_t padding = 0;
};

using MoveLoop = void (*)(const Move& move);

MoveLoop load_loop(std::size_t element_bytes);
MoveLoop store_loop(std::size_t element_bytes);

/// Sets `count` elements to the first bytes of `bits`, using the load loop for their size.
inline void fill(MoveLoop load, std::byte* out, std::int64_t count, std::uint64_t bits) {
    load({{1, 1, 1, count}, out, {0, 0, 0, 1}, reinterpret_cast<std::byte*>(&bits), 0, {}, nullptr, {}});
}

/// The loops that have a vector form. Each gives null for the others, which `scalar_loops.cpp` supplies.
namespace vectorized {
MapLoop map_loop(Op op, DType type);
MapLoop convert_loop(DType from, DType to);
RowLoop fold_loop(Op op, DType type, Totals totals);
}  // namespace vectorized

}  // namespace ferrule::cpu
