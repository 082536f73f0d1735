#include "ferrule/ops.hpp"
#include "operators/cases.hpp"

namespace ferrule::test {
namespace {

using enum Kind;

RandomKey random_key(Sample& s) {
    const Value seed = s.input(u64, {}, {0, 1e19});
    return {seed, s.input(i64, {}, {0, 1e12})};
}

void add_storage_cases(Table& table) {
    table.add("casts", storage_types, exact, [](Sample& s) {
        const Value codes = s.input({300});
        const Value reals = s.input(f32, {300}, {-1, 1});
        const Value scaled = reals * where(reals < 0.5, 0x1p-7, full_like(reals, 0x1p16));
        s.outputs({cast(codes, f32), cast(cast(scaled, s.dtype(), {.saturate = false}), f32),
                   cast(cast(reals, f64) * 8, s.dtype())});
    });
    table.add("movement", {f8e5m2, i4}, exact, [](Sample& s) {
        const Value x = s.input({5, 7});
        const Value picked = take(pad(x, {1}, {2}, {.fill = -2}), s.input(i32, {4}, {-5, 4}));
        s.outputs({transpose(picked), where(s.input(boolean, {7}, {0, 1}), x, s.constant({5, 1}))});
    });
    table.add("packing", {i4, u2}, exact,
              [](Sample& s) { s.outputs({pack(s.input({3, 7})), unpack(s.input(u8, {2, 5}, {0, 255}), s.dtype())}); });
    table.add("bit_casts", float_types, exact, [](Sample& s) {
        const DType bits = size_of(s.dtype()) == 2 ? i16 : (s.dtype() == f32 ? i32 : u64);
        const Value x = s.input_of({0, -0.0, 1, -2.5, 0x1p-20, 1e9, -HUGE_VAL});
        s.outputs({bit_cast(x, bits), bit_cast(s.input(bits, {40}, {0x1000, 0x7000}) *
                                                   (bits == i16 ? 1 : (bits == i32 ? 0x10001 : 0x1000000000001)),
                                               s.dtype())});
    });
    table.add("popcount", {i8, u16, i32, u64}, exact, [](Sample& s) { s.output(popcount(s.input({70}))); });
}

void add_quantized_cases(Table& table) {
    table.add("quantisation_in_blocks", {i8, u4, f8e4m3fn}, exact, [](Sample& s) {
        const Value scale = (cast(s.input(i32, {6, 2}, {0, 1}), f32) + 1) * 0.25;
        const Value zero_point = s.input({6, 2}, {0, 3});
        const Value levels = quantize(s.input(f32, {6, 16}, {-9, 9}), scale, zero_point);
        s.outputs({levels, dequantize(levels, scale, zero_point)});
    });
    table.add("dynamic_quantisation", {f32}, rounded, [](Sample& s) {
        const auto [values, scale, zero_point] = dynamic_quantize(s.input({5, 9}));
        s.outputs({values, scale, zero_point});
    });
    table.add("integer_products", {u8, i8}, exact, [](Sample& s) {
        const Value a = s.input({2, 5, 700});
        const Value zero_point = s.input({});
        s.output(matmul_integer(a, zero_point, s.constant({700, 9}, {-128, 255}), s.constant({9}, {0, 9})));
        s.output(conv_integer(s.input({1, 3, 6, 6}), zero_point, s.constant({4, 3, 3, 3}, {0, 99}), zero_point,
                              {.padding = 1}));
    });
    table.add("quantised_products", {f32}, rounded, [](Sample& s) {
        const auto quantized = [&](const Shape& shape, const Shape& parameters) {
            return Quantized{s.input(u8, shape, {0, 255}), s.input(parameters, {0.01, 0.02}),
                             s.input(u8, parameters, {99, 160})};
        };
        const Quantized x = quantized({1, 4, 5, 6}, {});
        s.output(quantized_matmul(x, quantized({6, 7}, {7})));
        s.output(quantized_conv(x, quantized({3, 4, 2, 2}, {3, 1, 1, 1})));
    });
}

}  // namespace

void add_conversion_cases(Table& table) {
    add_storage_cases(table);
    add_quantized_cases(table);
    table.add("random_bits", {f32}, exact, [](Sample& s) {
        const auto [bits, state] = philox(s.input(u32, {6}, {0, 4e9}), {3, 5});
        s.outputs({bits, state, random_uniform(random_key(s), {7, 3})});
    });
    table.add("random_normal", {f32}, rounded, [](Sample& s) { s.output(random_normal(random_key(s), {33})); });
    table.add("random_categorical", {f32}, exact, [](Sample& s) {
        const RandomKey key = random_key(s);
        s.output(random_categorical(key, s.input({3, 6}), 5));
    });
}

}  // namespace ferrule::test
