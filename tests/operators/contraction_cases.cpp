
#include "ferrule/ops.hpp"
#include "operators/cases.hpp"

namespace ferrule::test {
namespace {

using enum Kind;

/// A convolution with a bias that keeps the extents, at stride 1.
Value layer(Sample& s, const Value& x, std::int64_t channels, std::int64_t size = 3, ConvOptions options = {}) {
    const Value weights = s.weights({channels, x.extent(1).evaluate({}) / options.groups, size, size});
    options.bias = s.constant({channels});
    options.padding = size / 2;
    return conv(x, weights, options);
}

Value dense(Sample& s, const Value& x, std::int64_t outputs) {
    const Value weights = s.weights({outputs, x.extent(-1).evaluate({})});
    return linear(x, weights, s.constant({outputs}));
}

void add(Table& table, const std::string& name, const std::function<void(Sample&)>& build) {
    table.add(name, float_types, contraction, build);
}

struct Convolution {
    std::string name;
    Shape input;
    Shape weights;
    ConvOptions options;
};

void add_plain_convolutions(Table& table) {
    const std::vector<Convolution> convolutions{
        {"3x3", {2, 32, 19, 37}, {32, 32, 3, 3}, {.padding = 1}},
        {"odd_channels", {1, 13, 11, 9}, {19, 13, 3, 3}, {.padding = 1}},
        {"wide", {1, 136, 7, 7}, {144, 136, 3, 3}, {.padding = 1}},
        {"1x1_strided", {3, 64, 9, 10}, {72, 64, 1, 1}, {.strides = {2}}},
        {"7x7_stem", {1, 3, 33, 30}, {64, 3, 7, 7}, {.strides = {2}, .padding = 3}},
        {"uneven", {2, 8, 14, 15}, {5, 8, 2, 3}, {.strides = {2, 1}, .dilations = {3, 2}, .padding = {{0, 5}, {2, 1}}}},
        {"groups", {2, 24, 8, 9}, {12, 8, 3, 3}, {.padding = Padding::Same::upper, .groups = 3}},
        {"depthwise_multiplied", {1, 5, 12, 11}, {10, 1, 5, 5}, {.padding = 2, .groups = 5}},
        {"1d", {2, 16, 75}, {24, 16, 5}, {.strides = {2}, .dilations = {2}, .padding = 3}},
        {"3d", {1, 8, 5, 6, 7}, {16, 8, 3, 2, 3}, {.strides = {1, 2, 1}, .padding = 1}},
    };
    for (const Convolution& c : convolutions) {
        add(table, "conv_" + c.name, [c](Sample& s) {
            const Value x = s.input(c.input);
            s.output(conv(x, s.weights(c.weights), c.options));
        });
    }
    add(table, "conv_weights_as_input", [](Sample& s) {
        const Value x = s.input({1, 16, 5, 5});
        s.output(conv(x, s.input({8, 16, 5, 5})));
    });
    add(table, "conv_transpose", [](Sample& s) {
        const Value x = s.input({1, 16, 7, 9});
        const Value weights = s.weights({16, 8, 3, 3});
        s.output(relu(conv_transpose(x, weights,
                                     {.bias = s.constant({8}), .strides = {2}, .padding = 1, .output_padding = {1}})));
    });
    table.add("conv_transpose_uneven", {f32}, contraction, [](Sample& s) {
        const Value x = s.input({2, 6, 5, 4});
        s.output(conv_transpose(x, s.weights({6, 2, 2, 3}),
                                {.strides = {3, 2}, .dilations = {1, 2}, .padding = {{0, 3}, {1, 0}}, .groups = 2}));
    });
    table.add("conv_of_named_extents", {f32, f16}, contraction, [](Sample& s) {
        s.output(layer(s, s.open_input({"n", 8, "h", "w"}, {2, 8, 9, 12}), 16, 3, {.strides = {2}}));
    });
    table.add("empty_conv", {f32}, contraction, [](Sample& s) { s.output(layer(s, s.input({0, 4, 5, 5}), 4)); });
    // It has the form of a filter's gradient, whose vendor kernels are for floats alone.
    table.add("conv_of_a_whole_picture", {i32, f32}, contraction,
              [](Sample& s) { s.output(conv(s.input({2, 3, 3, 3}), s.input({8, 3, 3, 3}))); });
    table.add("conv", {i32}, exact, [](Sample& s) {
        s.output(conv(s.input({1, 3, 6, 7}), s.constant({4, 3, 3, 3}, {-99, 99}), {.padding = 1}));
    });
}

void add_fused_convolutions(Table& table) {
    add(table, "conv_prelu_shuffle_skip", [](Sample& s) {
        const Value x = s.input({1, 3, 13, 21});
        const Value hidden = layer(s, x, 32);
        const Value active = leaky_relu(hidden, s.constant({32, 1, 1}, {0, 0.5}));
        s.output(depth_to_space(layer(s, active, 12), 2) + rescale(x, {2, 2}));
    });
    add(table, "conv_norm_residual", [](Sample& s) {
        const Value x = s.input({2, 24, 9, 10});
        const Value y = layer(s, x, 24, 1);
        const NormOptions options{s.constant({24}, {0.5, 1}), s.constant({24})};
        const Value centre = s.constant({24});
        s.output(relu(batch_norm(y, centre, s.constant({24}, {0.5, 2}), options) + x));
    });
    // Exporters merge a group's channels and pixels into one axis, which runs across the order of memory.
    table.add("conv_merged_group_statistics", {f32, f16}, contraction, [](Sample& s) {
        const Value y = layer(s, s.input({2, 3, 96, 90}), 24, 1);
        for (const std::int64_t groups : {1, 3, 6}) s.output(mean(square(reshape(y, {2, groups, -1})), 2));
    });
    add(table, "conv_pool",
        [](Sample& s) { s.output(max_pool(relu(layer(s, s.input({1, 16, 14, 19}), 48)), {.window = {2, 2}})); });
    add(table, "conv_of_upsampled_concat", [](Sample& s) {
        s.output(relu(layer(s, concat({rescale(s.input({1, 16, 6, 9}), {2, 2}), s.input({1, 9, 12, 18})}, 1), 32)));
    });
    add(table, "conv_reflect_instance_norm", [](Sample& s) {
        const Value x = pad(relu(instance_norm(s.input({2, 16, 10, 13}))), {1, 1}, {1, 1}, {PadMode::reflect});
        s.output(instance_norm(conv(x, s.weights({16, 16, 3, 3}))));
    });
    add(table, "conv_depthwise_clip", [](Sample& s) {
        s.output(clip(layer(s, s.input({2, 24, 13, 14}, {-4, 4}), 24, 3, {.strides = {2}, .groups = 24}), 0, 3));
    });
    add(table, "conv_chain_of_odd_widths", [](Sample& s) {
        // The function between the layers is not 0 at 0, so a channel that pads a tile would show.
        const Value x = s.input({2, 8, 11, 13});
        const Value hidden = sigmoid(layer(s, x, 20));
        s.output(layer(s, tanh(layer(s, hidden, 43, 1)), 8, 1) + x);
    });
    add(table, "conv_used_twice", [](Sample& s) {
        const Value x = s.input({1, 8, 9, 9});
        // The padding must be 0 after the function, not before it.
        const Value y = layer(s, sigmoid(x), 8);
        s.outputs({y, concat({swish(y), x}, 1), mean(y, {2, 3})});
    });
    table.add("conv_keeps_nan_in_its_window", {f32, f16}, contraction, [](Sample& s) {
        const Value x = s.input({1, 5, 12, 12}, {-0.005, 1});
        s.output(relu(layer(s, sqrt(x), 7)));
    });
}

struct Product {
    std::string name;
    Shape left;
    Shape right;
};

void add_products(Table& table) {
    const std::vector<Product> products{
        {"tiles", {130, 64}, {64, 136}},
        {"odd", {37, 53}, {53, 29}},
        {"long_inner", {3, 4099}, {4099, 5}},
        {"batched", {2, 3, 17, 24}, {3, 24, 40}},
    };
    for (const Product& p : products) {
        add(table, "matmul_" + p.name, [p](Sample& s) {
            const Value left = s.input(p.left);
            s.output(matmul(left, s.input(p.right)));
        });
    }
    add(table, "matmul_transposed", [](Sample& s) {
        const Value left = transpose(s.input({40, 33}));
        s.output(transpose(matmul(left, transpose(s.input({24, 40}))) * 0.5));
    });
    add(table, "matmul_one_row", [](Sample& s) { s.output(dense(s, s.input({256}), 100)); });
    add(table, "matmul_gelu_residual", [](Sample& s) {
        const Value x = s.input({2, 19, 48});
        s.output(gelu(dense(s, x, 48)) + x);
    });
    add(table, "matmul_chain",
        [](Sample& s) { s.output(dense(s, relu(dense(s, relu(dense(s, s.input({301, 32}), 64)), 64)), 4)); });
    table.add("matmul_keeps_nan_through_relu", {f32, f16}, contraction,
              [](Sample& s) { s.output(relu(dense(s, sqrt(s.input({64, 32}, {-0.01, 1})), 32))); });
    table.add("matmul_beside_exact_quotients", {f16}, contraction, [](Sample& s) {
        const Value whole = floor(s.input({64, 32}, {1, 30}));
        const Value divisor = floor(s.input({64, 32}, {1, 60}));
        const Value zero = floor(whole * divisor / divisor) - whole;
        s.output(sigmoid(dense(s, s.input({64, 32}), 32)) + zero);
    });
    table.add("matmul_vectors", {f32}, contraction, [](Sample& s) {
        const Value v = s.input({21}, {0, 1});
        s.outputs({matmul(v, v), matmul(s.input({2, 5, 21}), v)});
    });
    table.add("empty_inner_matmul", {f32, f16}, contraction,
              [](Sample& s) { s.output(matmul(s.input({3, 0}), s.constant({0, 4})) + 1); });
    table.add("matmul", {i32, u64}, exact, [](Sample& s) {
        const Value left = s.input({5, 19});
        s.output(matmul(left, s.input({19, 7})));
    });
}

}  // namespace

void add_contraction_cases(Table& table) {
    add_plain_convolutions(table);
    add_fused_convolutions(table);
    add_products(table);
}

}  // namespace ferrule::test
