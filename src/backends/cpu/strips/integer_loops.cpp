#include "backends/cpu/strips/integer_loops.hpp"

#include <bit>
#include <limits>
#include <type_traits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "backends/cpu/strips/integer_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

// Addresses, counters and sort keys are integers of two widths, and a truth is always 32 bits wide. The compiler mixes
// those widths better than Highway can, so these are plain loops, compiled once for each instruction set.

HWY_BEFORE_NAMESPACE();
namespace ferrule::cpu::HWY_NAMESPACE {
namespace {

template <Op op, class T>
void combine_integers(std::int64_t count, void* out, const void* a, const void* b, const void* /*c*/) {
    using Result = std::conditional_t<op >= Op::equal, std::int32_t, T>;
    using Bits = std::make_unsigned_t<T>;
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) {
        const T x = static_cast<const T*>(a)[i];
        const T y = static_cast<const T*>(b)[i];
        Result& result = static_cast<Result*>(out)[i];
        if constexpr (op == Op::add) result = static_cast<T>(static_cast<Bits>(x) + static_cast<Bits>(y));
        if constexpr (op == Op::sub) result = static_cast<T>(static_cast<Bits>(x) - static_cast<Bits>(y));
        if constexpr (op == Op::mul) result = static_cast<T>(static_cast<Bits>(x) * static_cast<Bits>(y));
        if constexpr (op == Op::min) result = x < y ? x : y;
        if constexpr (op == Op::max) result = x < y ? y : x;
        if constexpr (op == Op::bit_and) result = x & y;
        if constexpr (op == Op::bit_or) result = x | y;
        if constexpr (op == Op::bit_xor) result = x ^ y;
        if constexpr (op == Op::equal) result = x == y ? 1 : 0;
        if constexpr (op == Op::less) result = x < y ? 1 : 0;
        if constexpr (op == Op::less_equal) result = x <= y ? 1 : 0;
    }
}

void select_wide(std::int64_t count, void* out, const void* a, const void* b, const void* c) {
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) {
        const std::int64_t chosen = -std::int64_t{static_cast<const std::int32_t*>(a)[i]};
        static_cast<std::int64_t*>(out)[i] =
            (static_cast<const std::int64_t*>(b)[i] & chosen) | (static_cast<const std::int64_t*>(c)[i] & ~chosen);
    }
}

template <class From, class To>
void convert_integers(std::int64_t count, void* out, const void* a, const void* /*b*/, const void* /*c*/) {
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) {
        // NOLINTNEXTLINE(bugprone-signed-char-misuse): a signed byte is a number here.
        static_cast<To*>(out)[i] = static_cast<To>(static_cast<const From*>(a)[i]);
    }
}

/// A boolean is a byte in memory, and may be any but 0 when it is true.
template <class From, class To>
void convert_truths(std::int64_t count, void* out, const void* a, const void* /*b*/, const void* /*c*/) {
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) static_cast<To*>(out)[i] = static_cast<const From*>(a)[i] != 0 ? 1 : 0;
}

/// Saturates, and gives 0 for NaN.
template <class Byte>
void floats_to_bytes(std::int64_t count, void* out, const void* a, const void* /*b*/, const void* /*c*/) {
    namespace hn = hwy::HWY_NAMESPACE;
    const hn::ScalableTag<float> floats;
    const hn::Rebind<std::int32_t, decltype(floats)> words;
    const hn::Rebind<Byte, decltype(floats)> bytes;
    const auto lowest = hn::Set(floats, std::numeric_limits<Byte>::min());
    const auto highest = hn::Set(floats, std::numeric_limits<Byte>::max());
    for (std::int64_t i = 0; i < count; i += static_cast<std::int64_t>(hn::Lanes(floats))) {
        const auto x = hn::LoadU(floats, static_cast<const float*>(a) + i);
        const auto clamped = hn::Min(hn::Max(hn::IfThenElseZero(hn::Eq(x, x), x), lowest), highest);
        hn::StoreU(hn::DemoteTo(bytes, hn::ConvertTo(words, clamped)), bytes, static_cast<Byte*>(out) + i);
    }
}

/// Likewise. A choice among integers, unlike one among floats, leaves the compiler free to use vectors.
template <class To>
void floats_to_integers(std::int64_t count, void* out, const void* a, const void* /*b*/, const void* /*c*/) {
    using Limits = std::numeric_limits<To>;
    constexpr std::int32_t first_too_large = std::bit_cast<std::int32_t>(-static_cast<float>(Limits::min()));
    constexpr std::int32_t infinite = std::bit_cast<std::int32_t>(std::numeric_limits<float>::infinity());
#pragma omp simd
    for (std::int64_t i = 0; i < count; ++i) {
        const auto bits = std::bit_cast<std::int32_t>(static_cast<const float*>(a)[i]);
        const std::int32_t magnitude = bits & INT32_MAX;
        const std::int32_t fits = magnitude < first_too_large ? -1 : 0;
        const To saturated = bits < 0 ? Limits::min() : Limits::max();
        static_cast<To*>(out)[i] =
            static_cast<To>(std::bit_cast<float>(bits & fits)) | (magnitude > infinite ? 0 : saturated & ~To{fits});
    }
}

template <class Byte>
MapLoop find_byte_convert(DType from, DType to) {
    if (from == dtype_of<Byte> && to == i32) return convert_integers<Byte, std::int32_t>;
    if (from == i32 && to == dtype_of<Byte>) return convert_integers<std::int32_t, Byte>;
    return from == f32 && to == dtype_of<Byte> ? floats_to_bytes<Byte> : nullptr;
}

template <class T>
MapLoop find_typed(Op op) {
    switch (op) {
    case Op::add: return combine_integers<Op::add, T>;
    case Op::sub: return combine_integers<Op::sub, T>;
    case Op::mul: return combine_integers<Op::mul, T>;
    case Op::min: return combine_integers<Op::min, T>;
    case Op::max: return combine_integers<Op::max, T>;
    case Op::bit_and: return combine_integers<Op::bit_and, T>;
    case Op::bit_or: return combine_integers<Op::bit_or, T>;
    case Op::bit_xor: return combine_integers<Op::bit_xor, T>;
    case Op::equal: return combine_integers<Op::equal, T>;
    case Op::less: return combine_integers<Op::less, T>;
    case Op::less_equal: return combine_integers<Op::less_equal, T>;
    case Op::select: return sizeof(T) == 8 ? select_wide : nullptr;
    default: return nullptr;
    }
}

MapLoop find_integer_map(Op op, DType type) {
    switch (type) {
    case i32: return find_typed<std::int32_t>(op);
    case u32: return find_typed<std::uint32_t>(op);
    case i64: return find_typed<std::int64_t>(op);
    case u64: return find_typed<std::uint64_t>(op);
    default: return nullptr;
    }
}

MapLoop find_integer_convert(DType from, DType to) {
    if (from == u8 || to == u8) return find_byte_convert<std::uint8_t>(from, to);
    if (from == i8 || to == i8) return find_byte_convert<std::int8_t>(from, to);
    if (from == boolean && to == i32) return convert_truths<std::uint8_t, std::int32_t>;
    if (from == i32 && to == boolean) return convert_truths<std::int32_t, std::uint8_t>;
    if (from == f32 && to == i32) return floats_to_integers<std::int32_t>;
    if (from == f32 && to == i64) return floats_to_integers<std::int64_t>;
    if (from == i32 && to == i64) return convert_integers<std::int32_t, std::int64_t>;
    return from == i64 && to == i32 ? convert_integers<std::int64_t, std::int32_t> : nullptr;
}

}  // namespace
}  // namespace ferrule::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ferrule::cpu {

HWY_EXPORT(find_integer_map);
HWY_EXPORT(find_integer_convert);

MapLoop integer_map_loop(Op op, DType type) {
    return HWY_DYNAMIC_DISPATCH(find_integer_map)(op, type);
}

MapLoop integer_convert_loop(DType from, DType to) {
    return HWY_DYNAMIC_DISPATCH(find_integer_convert)(from, to);
}

}  // namespace ferrule::cpu
#endif
