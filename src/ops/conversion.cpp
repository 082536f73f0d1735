#include "ferrule/ops/conversion.hpp"

#include <cmath>
#include <limits>

#include "base/codes.hpp"
#include "base/dtype.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/lowering.hpp"

// Narrow floats are converted by arithmetic on their bits, so that a back end needs to know none of them.

namespace ferrule {
namespace {

using namespace ops;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

Value to_bits(const Value& x) {
    return emit(ir::Map{Op::to_bits}, {x});
}

Value from_bits(const Value& bits) {
    return emit(ir::Map{Op::from_bits}, {bits});
}

/// The parts of an f32 or f64.
struct WideFloat {
    explicit WideFloat(const Value& x)
        : mantissa_bits(x.dtype() == f32 ? 23 : 52),
          bias(x.dtype() == f32 ? 127 : 1023),
          sign(shift_right(to_bits(x), bit_width(x.dtype()) - 1)),
          magnitude(to_bits(x) & (~std::uint64_t{0} >> (65 - bit_width(x.dtype())))) {}

    int mantissa_bits;
    std::uint64_t bias;
    Value sign;
    Value magnitude;
};

Value encode_float(const Value& x, const FloatFormat& format, bool saturate) {
    const WideFloat wide(x);
    const int dropped = wide.mantissa_bits - format.mantissa_bits;
    const std::uint64_t rebias = (wide.bias - format.bias) << wide.mantissa_bits;
    const Value to_even = (shift_right(wide.magnitude, dropped) & 1) + ((std::uint64_t{1} << (dropped - 1)) - 1);
    Value code = shift_right(wide.magnitude - rebias + to_even, dropped);
    if (rebias != 0) {
        const Value steps = round(abs(x) * std::ldexp(1.0, format.bias - 1 + format.mantissa_bits));
        code = where(abs(x) < std::ldexp(1.0, 1 - format.bias), cast(steps, code.dtype()), code);
    }
    const std::uint32_t too_large = format.infinity.value_or(format.nan.value_or(format.largest));
    code = where(code > format.largest, saturate ? format.largest : too_large, code);
    const Value with_sign = code | (wide.sign * format.sign_bit);
    code = format.has_negative_zero() ? with_sign : where(code == 0, code, with_sign);
    return where(isnan(x), format.nan.value_or(0), code);
}

/// From a u32 to an f32.
Value decode_float(const Value& code, const FloatFormat& format) {
    const Value magnitude = code & (format.sign_bit - 1);
    const std::uint32_t rebias = (127U - format.bias) << 23U;
    Value value = from_bits(shift_left(magnitude, 23 - format.mantissa_bits) + rebias);
    if (rebias != 0) {
        const Value subnormal = cast(magnitude, f32) * std::ldexp(1.0, 1 - format.bias - format.mantissa_bits);
        value = where(magnitude < (1U << format.mantissa_bits), subnormal, value);
    }
    if (format.nan) {
        value =
            where(format.has_negative_zero() ? magnitude > format.largest : code == *format.nan, not_a_number, value);
    }
    if (format.infinity) value = where(magnitude == *format.infinity, std::numeric_limits<double>::infinity(), value);
    return from_bits(to_bits(value) | ((code & format.sign_bit) * (0x80000000U / format.sign_bit)));
}

/// The bits of the f32 2^-127, the least f8e8m0, which is subnormal.
constexpr std::uint32_t least_power = 0x400000;

Value encode_power(const Value& x, const CastOptions& options) {
    const Value magnitude = WideFloat(cast(x, f32)).magnitude;
    // Continues the exponent's scale below the normal floats, with the code 0 for everything under the least.
    const Value subnormal = (maximum(magnitude, least_power) - least_power) * 2;
    const Value scaled = where(magnitude < 2 * least_power, subnormal, magnitude);
    const std::uint32_t nudge = options.rounding == PowerRounding::up ? (2 * least_power) - 1 : least_power;
    const Value code = shift_right(options.rounding == PowerRounding::down ? scaled : scaled + nudge, 23);
    if (options.saturate) return where(isnan(x), 255, minimum(code, 254));
    return where(magnitude < least_power, 255, minimum(code, 255));
}

Value decode_power(const Value& code) {
    return where(code == 255, not_a_number, from_bits(maximum(shift_left(code, 23), least_power)));
}

/// The bits of a half or a storage type, from a value that has arithmetic.
Value encode(const Value& x, DType dtype, const CastOptions& options) {
    if (is_sub_byte_integer(dtype)) return cast(x, i32) & ((1 << bit_width(dtype)) - 1);
    const Value real = x.dtype() == f64 ? x : cast(x, f32);
    return dtype == f8e8m0 ? encode_power(real, options) : encode_float(real, format_of(dtype), options.saturate);
}

/// The value, as f32 or i32, of an element of a storage type.
Value decode(const Value& x) {
    const DType dtype = x.dtype();
    const Value code = emit(ir::Reinterpret{u8}, {x});
    if (dtype == f8e8m0) return decode_power(cast(code, u32));
    if (!is_sub_byte_integer(dtype)) return decode_float(cast(code, u32), format_of(dtype));
    if (dtype == u4 || dtype == u2) return cast(code, i32) & ((1 << bit_width(dtype)) - 1);
    return shift_right(shift_left(cast(code, i32), 32 - bit_width(dtype)), 32 - bit_width(dtype));
}

/// An element's bits as an integer.
Value bits_of(const Value& x) {
    if (is_storage_type(x.dtype())) return emit(ir::Reinterpret{u8}, {x});
    if (is_half(x.dtype())) return cast(encode(x, x.dtype(), {.saturate = false}), u16);
    return is_float(x.dtype()) ? to_bits(x) : x;
}

Value with_bits(const Value& bits, DType dtype) {
    if (is_storage_type(dtype)) return emit(ir::Reinterpret{dtype}, {cast(bits, u8)});
    if (is_half(dtype)) return cast(decode_float(cast(bits, u32), format_of(dtype)), dtype);
    return is_float(dtype) ? from_bits(cast(bits, dtype == f32 ? u32 : u64)) : cast(bits, dtype);
}

int elements_in_a_byte(DType dtype) {
    require(bit_width(dtype) < 8, "only types of 4 and 2 bits are packed, not {}", to_string(dtype));
    return 8 / bit_width(dtype);
}

Value kept_compact(const Value& bytes) {
    const auto* weights = producer(bytes).as<ir::Constant>();
    if (weights == nullptr || weights->array.bytes().size() < least_compact_bytes) return bytes;
    return emit(bytes.graph(), ir::Constant{weights->array, /*compact=*/true});
}

/// Where each element of a byte starts.
Value bit_positions(const Graph& graph, DType dtype) {
    return arange(graph, elements_in_a_byte(dtype), i32) * bit_width(dtype);
}

}  // namespace

Value cast(const Value& x, DType dtype, const CastOptions& options) {
    if (x.dtype() == dtype) return x;
    return named("cast", x, [&] {
        if (is_storage_type(x.dtype())) return cast(decode(x), dtype, options);
        return is_storage_type(dtype) ? with_bits(encode(x, dtype, options), dtype) : emit(ir::Cast{dtype}, {x});
    });
}

Value bit_cast(const Value& x, DType dtype) {
    if (x.dtype() == dtype) return x;
    return named("bit_cast", x, [&] {
        require(bit_width(x.dtype()) == bit_width(dtype), "{} has {} bits, but {} has {}", to_string(x.dtype()),
                bit_width(x.dtype()), to_string(dtype), bit_width(dtype));
        return with_bits(bits_of(x), dtype);
    });
}

Value unpack(const Value& bytes, DType dtype) {
    return named("unpack", bytes, [&] {
        require(bytes.dtype() == u8, "packed elements lie in u8, not in {}", to_string(bytes.dtype()));
        require_rank(bytes, 1);
        const Value shifted =
            shift_right(cast(expand_dims(kept_compact(bytes), {-1}), i32), bit_positions(bytes.graph(), dtype));
        return with_bits(flatten(shifted & ((1 << bit_width(dtype)) - 1), -2), dtype);
    });
}

Value pack(const Value& x) {
    return named("pack", x, [&] {
        require_rank(x, 1);
        const int count = elements_in_a_byte(x.dtype());
        const Extent bytes = (x.extent(-1) + (count - 1)) / count;
        const Value codes = cast(bits_of(x), i32) & ((1 << bit_width(x.dtype())) - 1);
        const Value whole = pad(codes, {0}, {(bytes * count) - x.extent(-1)});
        const Value groups = reshape(whole, joined(part(x.shape(), 0, x.rank() - 1), {bytes, count}));
        return cast(sum(shift_left(groups, bit_positions(x.graph(), x.dtype())), {-1}), u8);
    });
}

}  // namespace ferrule
