
#include "ferrule/ops.hpp"
#include "operators/cases.hpp"

namespace ferrule::test {
namespace {

using enum Kind;

std::vector<Value> transcendentals(const Value& x) {
    return {sqrt(x), exp(x),  expm1(x), log(x),  log1p(x), sin(x),   cos(x),   tan(x), asin(x), acos(x),
            atan(x), sinh(x), cosh(x),  tanh(x), asinh(x), acosh(x), atanh(x), erf(x), rsqrt(x)};
}

std::vector<Value> activations(const Value& x) {
    return {relu(x),       leaky_relu(x), elu(x, 0.5), celu(x, 2), selu(x), sigmoid(x),   hard_sigmoid(x), swish(x),
            hard_swish(x), softplus(x),   softsign(x), mish(x),    gelu(x), gelu_tanh(x), clip(x, 0, 6)};
}

/// Two operands that broadcast to every pair of edge values.
std::pair<Value, Value> edge_pairs(Sample& s) {
    const Value column = expand_dims(s.edge_values(), {1});
    return {column, s.edge_values()};
}

void add_float_cases(Table& table) {
    table.add("functions", float_types, rounded,
              [](Sample& s) { s.outputs(transcendentals(s.input({3, 67}, {-3, 3}))); });
    table.add("functions_at_edges", float_types, rounded,
              [](Sample& s) { s.outputs(transcendentals(s.edge_values())); });
    table.add("functions_near_zero", {f32, f64}, rounded, [](Sample& s) {
        const Value x = s.input({50}, {-1e-6, 1e-6});
        s.outputs({expm1(x), log1p(x), tanh(x), sinh(x), asinh(x), atanh(x), erf(x), sin(x)});
    });
    table.add("functions_of_large_angles", {f32}, rounded, [](Sample& s) {
        const Value x = s.input({100}, {-1e5, 1e5});
        s.outputs({sin(x), cos(x), tanh(x)});
    });
    table.add("activations", {f32, f16}, rounded, [](Sample& s) { s.outputs(activations(s.input({131}, {-5, 5}))); });
    table.add("activations_at_edges", {f32}, rounded, [](Sample& s) { s.outputs(activations(s.edge_values())); });
    table.add("rounding", float_types, exact, [](Sample& s) {
        const Value x = s.edge_values();
        s.outputs({floor(x), ceil(x), round(x), abs(x), -x, sign(x), isnan(x), isinf(x)});
    });
    table.add("arithmetic_at_edges", float_types, rounded, [](Sample& s) {
        const auto [a, b] = edge_pairs(s);
        s.outputs({a + b, a - b, a * b, a / b, fmod(a, b), mod(a, b), atan2(a, b)});
    });
    table.add("signs_of_zero_remainders", float_types, exact, [](Sample& s) {
        const Value x = expand_dims(s.input_of({6, -6, 0, -0.0}), {1});
        s.output(1 / mod(x, s.input_of({3, -3})) < 0);
    });
    table.add("powers", float_types, rounded, [](Sample& s) {
        const Value base = expand_dims(s.edge_values(), {1});
        const Value x = s.input({77}, {0.1, 4});
        s.outputs({pow(base, s.input_of({0, 1, -1, 2, -2, 0.5, -0.5})), pow(x, s.input({77}, {-3, 3})), pow(x, 2),
                   pow(base, 3), pow(x, 2.2), pow(2, x)});
    });
}

void add_integer_cases(Table& table) {
    table.add("arithmetic", integer_types, exact, [](Sample& s) {
        const auto [a, b] = edge_pairs(s);
        s.outputs({a + b, a - b, a * b, a / b, fmod(a, b), mod(a, b), -a, abs(a), sign(a)});
    });
    table.add("bits", integer_types, exact, [](Sample& s) {
        const auto [a, b] = edge_pairs(s);
        s.outputs({a & b, a | b, a ^ b, ~a, shift_left(a, b), shift_right(a, b)});
    });
    table.add("wrapping_within_a_chain", {i8, u8, i16, u16, i32}, exact, [](Sample& s) {
        const Value a = s.input({203});
        const Value b = s.input({203});
        s.outputs({a * b / 3, a + b < a, cast(a - b, i64), shift_right(shift_left(a, 5), 3), maximum(-a, ~b)});
    });
    table.add("powers", {i32, i64}, exact, [](Sample& s) {
        const Value base = s.input({9, 1}, {-3, 3});
        s.output(pow(base, s.input({30}, {-2, 17})));
    });
    table.add("logic", {boolean}, exact, [](Sample& s) {
        const Value a = s.input({5, 13});
        const Value b = s.input({13});
        s.outputs({a & b, a | b, a ^ b, ~a, a == b, where(a, b, ~b)});
    });
}

void add_shape_cases(Table& table) {
    const std::vector<std::pair<std::string, Shape>> shapes{{"scalar", {}},
                                                            {"empty", {3, 0, 2}},
                                                            {"odd", {1021}},
                                                            {"large", {3, 43691}},
                                                            {"rank_8", {2, 3, 1, 2, 3, 2, 1, 5}}};
    for (const auto& entry : shapes) {
        table.add("chain_" + entry.first, {f32, f16}, rounded, [shape = entry.second](Sample& s) {
            const Value x = s.input(shape);
            s.output(relu((x * s.input(shape)) + 0.25) - tanh(x));
        });
    }
    table.add("broadcast_rank_8", {f32}, rounded, [](Sample& s) {
        const Value a = s.input({2, 1, 3, 1, 2, 1, 3, 1});
        s.output(a * s.input({3, 1, 2, 1, 3, 1, 2}));
    });
    table.add("broadcast_named_extents", {f32}, rounded, [](Sample& s) {
        const Value a = s.open_input({"n", "k"}, {6, 1});
        const Value b = s.open_input({"m"}, {7});
        s.outputs({(a + b) / extent_value(s.graph(), b.extent(0), f32), shape_of(a + b)});
    });
    table.add("shared_intermediates", {f32, f16}, rounded, [](Sample& s) {
        const Value x = s.input({9, 33});
        const Value y = exp(x);
        s.outputs({y, y * x, y, x, transpose(y) + 1});
    });
    table.add("deep_chain", {f32}, rounded, [](Sample& s) {
        Value x = s.input({100});
        for (int i = 0; i < 60; ++i) x = (sin(x) * 0.5) + (x * 0.5);
        s.output(x);
    });
    table.add("many_inputs", {f32}, rounded, [](Sample& s) {
        Value total = s.input({37});
        for (int i = 0; i < 40; ++i) total = total + s.input({37});
        s.output(total);
    });
    table.add("unused_input_and_constant_outputs", {f32}, exact, [](Sample& s) {
        s.input({4});
        s.outputs({s.constant({2, 3}), full(s.graph(), i64, {5}, -7), eye(s.graph(), f16, 3, 5, 1),
                   arange(s.graph(), 300, i32)});
    });
}

}  // namespace

void add_elementwise_cases(Table& table) {
    add_float_cases(table);
    add_integer_cases(table);
    add_shape_cases(table);
    table.add("comparisons", {all_types.begin() + 1, all_types.end()}, exact, [](Sample& s) {
        const auto [a, b] = edge_pairs(s);
        s.outputs({a == b, a != b, a<b, a <= b, a> b, a >= b, minimum(a, b), maximum(a, b), where(a < b, b, a)});
    });
    table.add("casts", all_types, exact, [](Sample& s) {
        const Value x = s.edge_values();
        for (const DType type : all_types) s.output(cast(x, type));
    });
    table.add("casts_round_within_a_chain", {f32}, exact, [](Sample& s) {
        const Value x = s.input({99}, {-300, 300});
        for (const DType type : {f16, bf16, i8, u8, i32, boolean}) s.output(cast(cast(x, type), f32));
    });
}

}  // namespace ferrule::test
