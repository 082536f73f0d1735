#include <cstring>

#include "backends/cpu/strips/loops.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/strips/move_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace ferrule::cpu::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

/// Touches nothing past either end: the last vector overlaps the one before it.
template <class T>
HWY_INLINE void copy_run(T* to, std::int64_t to_step, const T* from, std::int64_t from_step, std::int64_t count) {
    const hn::ScalableTag<T> d;
    const auto lanes = static_cast<std::int64_t>(hn::Lanes(d));
    const std::int64_t last = count - lanes;
    if (last >= 0 && to_step == 1 && from_step == 1) {
        std::int64_t i = 0;
        for (; i + lanes < last; i += 2 * lanes) {
            hn::StoreU(hn::LoadU(d, from + i), d, to + i);
            hn::StoreU(hn::LoadU(d, from + i + lanes), d, to + i + lanes);
        }
        if (i < last) hn::StoreU(hn::LoadU(d, from + i), d, to + i);
        hn::StoreU(hn::LoadU(d, from + last), d, to + last);
    } else if (last >= 0 && to_step == 1 && from_step == 0) {
        const auto value = hn::Set(d, *from);
#pragma GCC unroll 2
        for (std::int64_t i = 0; i < last; i += lanes) hn::StoreU(value, d, to + i);
        hn::StoreU(value, d, to + last);
    } else {
#pragma GCC unroll 4
        for (std::int64_t i = 0; i < count; ++i) to[i * to_step] = from[i * from_step];
    }
}

template <class T>
HWY_INLINE void prefetch(const T* memory, std::int64_t offset, std::int64_t count) {
    for (std::int64_t i = 0; i < count; i += 64 / sizeof(T)) __builtin_prefetch(memory + offset + i, 0, 2);
}

/// The innermost axis of a move.
struct Run {
    std::int64_t count, strip_step, memory_step, table_step;
};

template <class T, bool loads>
HWY_INLINE void move_run(const Run& run, T* strip, T* memory, std::int64_t offset, const std::int64_t* table,
                         T padding) {
    if (run.table_step != 0) {
        for (std::int64_t i = 0; i < run.count; ++i, strip += run.strip_step, offset += run.memory_step) {
            const std::int64_t entry = table[i * run.table_step];
            if constexpr (loads) {
                *strip = entry == no_element ? padding : memory[offset + entry];
            } else if (entry != no_element) {
                memory[offset + entry] = *strip;
            }
        }
    } else if (*table == no_element) {
        if constexpr (loads) copy_run(strip, run.strip_step, &padding, 0, run.count);
    } else if constexpr (loads) {
        copy_run(strip, run.strip_step, memory + (offset + *table), run.memory_step, run.count);
    } else {
        copy_run(memory + (offset + *table), run.memory_step, strip, run.strip_step, run.count);
    }
}

/// Turns blocks of 4 x 4 words in registers. `from` runs along the rows, and `to` along the columns. There are at least
/// four of each, and the last blocks overlap those before them.
HWY_INLINE void transpose_words(std::uint32_t* to, std::int64_t to_step, const std::uint32_t* from,
                                std::int64_t from_step, std::int64_t rows, std::int64_t columns) {
#if HWY_TARGET == HWY_SCALAR
    for (std::int64_t row = 0; row < rows; ++row) copy_run(to + (row * to_step), 1, from + row, from_step, columns);
#else
    const hn::Full128<std::uint32_t> d;
    for (std::int64_t i = 0; i < rows; i += 4) {
        const std::int64_t row = HWY_MIN(i, rows - 4);
        for (std::int64_t j = 0; j < columns; j += 4) {
            const std::int64_t column = HWY_MIN(j, columns - 4);
            const std::uint32_t* const in = from + (column * from_step) + row;
            const auto v0 = hn::LoadU(d, in);
            const auto v1 = hn::LoadU(d, in + from_step);
            const auto v2 = hn::LoadU(d, in + (2 * from_step));
            const auto v3 = hn::LoadU(d, in + (3 * from_step));
            const auto low02 = hn::InterleaveLower(d, v0, v2);
            const auto low13 = hn::InterleaveLower(d, v1, v3);
            const auto high02 = hn::InterleaveUpper(d, v0, v2);
            const auto high13 = hn::InterleaveUpper(d, v1, v3);
            std::uint32_t* const out = to + (row * to_step) + column;
            hn::StoreU(hn::InterleaveLower(d, low02, low13), d, out);
            hn::StoreU(hn::InterleaveUpper(d, low02, low13), d, out + to_step);
            hn::StoreU(hn::InterleaveLower(d, high02, high13), d, out + (2 * to_step));
            hn::StoreU(hn::InterleaveUpper(d, high02, high13), d, out + (3 * to_step));
        }
    }
#endif
}

/// True if a move's two inner axes are a transposition that `transpose_words` can do.
bool transposes(const Run& run, const Run& rows) {
    return run.table_step == 0 && rows.table_step == 0 && run.strip_step == 1 && rows.memory_step == 1 &&
           run.memory_step > 1 && rows.strip_step >= run.count && run.count >= 4 && rows.count >= 4;
}

template <class T, bool loads>
void move_all(const Move& move) {
    static constexpr std::int64_t no_offset = 0;
    // Starting a run costs as much as several elements, so a very short axis gives way to its neighbour. So does one
    // that needs the table for each element.
    const bool looks_up = move.table_strides[3] != 0 && move.table_strides[2] == 0;
    const bool swap = (move.size[3] < 8 && move.size[2] > move.size[3]) || (looks_up && move.size[2] >= 8);
    const int inner = swap ? 2 : 3;
    const int outer = swap ? 3 : 2;
    const Run run{move.size[inner], move.strip_strides[inner], move.memory_strides[inner], move.table_strides[inner]};
    const Run rows{move.size[outer], move.strip_strides[outer], move.memory_strides[outer], move.table_strides[outer]};
    // Hardware does not foresee short runs with gaps between them, so fetch those of the strip that is likely next.
    const bool looks_ahead =
        loads && run.memory_step == 1 && run.table_step == 0 && rows.count > 1 && rows.memory_step > run.count;
    T padding = 0;
    std::memcpy(&padding, &move.padding, sizeof padding);
    auto* const memory = reinterpret_cast<T*>(move.memory);
    for (std::int64_t i = 0; i < move.size[0]; ++i) {
        for (std::int64_t j = 0; j < move.size[1]; ++j) {
            const auto start = [&](const StripShape& strides) { return (i * strides[0]) + (j * strides[1]); };
            T* strip = reinterpret_cast<T*>(move.strip) + start(move.strip_strides);
            std::int64_t offset = move.offset + start(move.memory_strides);
            const std::int64_t* table = move.table == nullptr ? &no_offset : move.table + start(move.table_strides);
            if constexpr (loads && sizeof(T) == 4) {
                if (*table != no_element && transposes(run, rows)) {
                    transpose_words(strip, rows.strip_step, memory + (offset + *table), run.memory_step, rows.count,
                                    run.count);
                    continue;
                }
            }
            for (std::int64_t row = 0; row < rows.count; ++row) {
                if (looks_ahead && *table != no_element)
                    prefetch(memory, offset + *table + (rows.count * rows.memory_step), run.count);
                move_run<T, loads>(run, strip, memory, offset, table, padding);
                strip += rows.strip_step;
                offset += rows.memory_step;
                table += rows.table_step;
            }
        }
    }
}

template <class T>
MoveLoop either(bool loads) {
    return loads ? move_all<T, true> : move_all<T, false>;
}

MoveLoop find_move(std::size_t element_bytes, bool loads) {
    switch (element_bytes) {
    case 1: return either<std::uint8_t>(loads);
    case 2: return either<std::uint16_t>(loads);
    case 4: return either<std::uint32_t>(loads);
    default: return either<std::uint64_t>(loads);
    }
}

}  // namespace
}  // namespace ferrule::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrule::cpu {

HWY_EXPORT(find_move);

MoveLoop load_loop(std::size_t element_bytes) {
    return HWY_DYNAMIC_DISPATCH(find_move)(element_bytes, true);
}

MoveLoop store_loop(std::size_t element_bytes) {
    return HWY_DYNAMIC_DISPATCH(find_move)(element_bytes, false);
}

}  // namespace ferrule::cpu
#endif
