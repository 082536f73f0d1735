
#include "ferrule/ops.hpp"
#include "operators/cases.hpp"

namespace ferrule::test {
namespace {

using enum Kind;

NormOptions affine(Sample& s, std::int64_t count) {
    return {.scale = s.constant({count}, {0.5, 1.5}), .bias = s.constant({count})};
}

void add_norm_cases(Table& table) {
    table.add("softmax", float_types, rounded, [](Sample& s) {
        const Value x = s.input({7, 197}, {-8, 8});
        s.outputs({softmax(x), log_softmax(x)});
    });
    table.add("softmax_of_vast_products", {f32}, rounded, [](Sample& s) {
        for (const std::int64_t length : {5, 70}) s.output(softmax(s.input({33, length}, {-3e30, -1e30}) * 0.3));
    });
    table.add("softmax_of_columns", {f32}, rounded,
              [](Sample& s) { s.output(softmax(s.input({2, 21, 35}, {995, 1005}), 1)); });
    table.add("softmax_of_long_rows", {f32}, rounded,
              [](Sample& s) { s.output(softmax(s.input({2, 50021}, {-5, 5}))); });
    table.add("layer_norm", float_types, rounded, [](Sample& s) {
        const Value x = s.input({2, 5, 96}, {-900, 1000});
        s.outputs({layer_norm(x, -1, affine(s, 96)), rms_norm(x, 1)});
    });
    table.add("channel_norms", {f32, f16}, rounded, [](Sample& s) {
        const Value x = s.input({2, 6, 15, 17}, {-2, 5});
        const NormOptions options = affine(s, 6);
        const Value centre = s.input({6});
        s.outputs({instance_norm(x, options), group_norm(x, 2, options),
                   batch_norm(x, centre, s.input({6}, {0.5, 2}), options), local_response_norm(x, 4, {.alpha = 0.5})});
    });
    table.add("over_several_axes", {f32, f16}, rounded, [](Sample& s) {
        const Value x = s.input({3, 4, 5});
        s.outputs({softmax(x, {0, 2}), hardmax(x, {0, 2}), mean_variance_norm(x, {0, 1}), lp_normalize(x, 1, 3),
                   shrink(x, 0.5, 0.25), thresholded_relu(x, 0.25),
                   local_response_norm(x, 3, {.within_channel = true})});
    });
}

void add_pool_cases(Table& table) {
    const std::vector<std::pair<std::string, PoolOptions>> pools{
        {"2x2", {.window = {2, 2}}},
        {"padded", {.window = {3, 3}, .strides = {2}, .padding = 1}},
        {"overhanging", {.window = {3, 2}, .strides = {3}, .padding = 1, .ceil_mode = true, .count_padding = true}},
        {"dilated", {.window = {3}, .strides = {1}, .dilations = {2}, .padding = Padding::Same::lower}},
        {"3d", {.window = {2, 3, 2}, .strides = {1, 2, 2}}},
    };
    for (const auto& pool : pools) {
        table.add("pool_" + pool.first, {f32, f16}, rounded, [options = pool.second](Sample& s) {
            const Value x = s.input({2, 3, 12, 15}, {-3, 1});
            s.outputs({max_pool(x, options), average_pool(x, options)});
        });
    }
    table.add("pool_positions", {f32, i8}, exact, [](Sample& s) {
        const Value x = s.input({2, 9, 8}, {-9, -1});
        const PoolOptions options{.window = {3, 3}, .strides = {2}, .padding = 1};
        s.outputs(
            {max_pool(x, options), argmax_pool(x, options), max_pool(pad(x, {1, 1}, {1, 1}), {.window = {2, 2}})});
    });
    table.add("pool_of_named_extents", {f32}, rounded, [](Sample& s) {
        const Value x = s.open_input({1, 2, "h", "w"}, {1, 2, 8, 11});
        const PoolOptions options{.window = {3, 3}, .strides = {2}, .ceil_mode = true};
        s.outputs({average_pool(x, options), lp_pool(x, 3, options)});
    });
    table.add("fold_and_unfold", {f32, i32}, rounded, [](Sample& s) {
        const PoolOptions options{.window = {3, 2}, .strides = {2, 1}, .dilations = {1, 2}, .padding = 1};
        const Value columns = unfold(s.input({2, 3, 7, 6}), options);
        s.outputs({columns, fold(columns, {7, 6}, options)});
    });
    table.add("max_unpool", {f32}, exact, [](Sample& s) {
        const Value x = s.input({2, 3, 7, 6});
        s.output(max_unpool(max_pool(x, {.window = {2, 2}}), argmax_pool(x, {.window = {2, 2}}), {7, 6}));
    });
}

void add_resize_cases(Table& table) {
    using enum Interpolation;
    const std::vector<std::pair<std::string, ResizeOptions>> resizes{
        {"nearest", {}},
        {"linear", {.interpolation = linear}},
        {"corners", {.interpolation = linear, .coordinates = Coordinates::align_corners}},
        {"cubic", {.interpolation = cubic, .exclude_outside = true}},
        {"antialiased", {.interpolation = linear, .antialias = true}},
    };
    for (const auto& entry : resizes) {
        table.add("resize_" + entry.first, {f32, f16}, rounded,
                  [options = entry.second](Sample& s) { s.output(resize(s.input({1, 3, 7, 20}), {16, 6}, options)); });
    }
    table.add("rescale_named_extents", {f32}, rounded, [](Sample& s) {
        const Value x = s.open_input({2, "h", "w"}, {2, 5, 10});
        s.outputs({rescale(x, {2, 3}), rescale(x, {1.5, 0.7}, {.interpolation = linear})});
    });
    table.add("rescale", {u8}, exact,
              [](Sample& s) { s.output(rescale(s.input({6, 7}), {2, 2}, {.interpolation = linear})); });
    table.add("resize_with_offsets", {f32}, rounded, [](Sample& s) {
        s.output(resize(s.input({2, 5, 6}), {7, 4}, {{1.5, 0.25, 0}, {0.7}}, {.interpolation = Interpolation::linear}));
    });
}

void add_sampling_cases(Table& table) {
    const std::vector<std::pair<std::string, GridOptions>> grids{
        {"linear", {}},
        {"cubic", {.align_corners = true, .interpolation = Interpolation::cubic, .border = Border::reflect}},
        {"nearest", {.interpolation = Interpolation::nearest, .border = Border::edge}},
    };
    for (const auto& entry : grids) {
        table.add("grid_sample_" + entry.first, {f32}, rounded, [options = entry.second](Sample& s) {
            const Value image = s.input({2, 3, 5, 7});
            s.output(grid_sample(image, s.input({2, 4, 6, 2}, {-1.5, 1.5}), options));
        });
    }
    table.add("affine_grid", {f32}, rounded, [](Sample& s) { s.output(affine_grid(s.input({2, 2, 3}), {5, 9})); });
    table.add("deform_conv", {f32}, rounded, [](Sample& s) {
        const Value x = s.input({2, 4, 5, 6});
        const Value offsets = s.input({2, 16, 4, 5}, {-2, 2});
        s.output(deform_conv(x, s.weights({6, 2, 2, 2}), offsets, s.input({2, 8, 4, 5}), {.groups = 2}));
    });
    table.add("regions_of_interest", {f32}, rounded, [](Sample& s) {
        const Value x = s.input({2, 3, 9, 11});
        const Value boxes = reshape(s.input_of({0.3, 1.1, 9.4, 7.7, -3.3, 2.1, 4.2, 14.6, 5.1, 5.2, 4.4, 5.9}), {3, 4});
        const Value samples = s.input(i32, {3}, {0, 1});
        s.outputs({roi_align(x, boxes, samples, {2, 3}), roi_pool(x, boxes, samples, {2, 4}),
                   roi_align(x, boxes, samples, {3, 2},
                             {.fewest_points = 2,
                              .most_points = 2,
                              .align_corners = true,
                              .reduction = RoiReduction::max,
                              .fill = -1})});
    });
}

void add_sequence_cases(Table& table) {
    table.add("attention", {f32, f16, bf16}, contraction, [](Sample& s) {
        const Value queries = s.input({2, 4, 9, 16});
        const Value keys = s.input({2, 2, 11, 16});
        const Value values = s.input({2, 2, 11, 8});
        s.output(attention(queries, keys, values, {.mask = s.input(boolean, {9, 11}, {0, 1}), .causal = true}));
    });
    table.add("rotary_embedding", {f32}, rounded, [](Sample& s) {
        const Value x = s.input({2, 5, 12});
        const Value angles = s.input({5, 4});
        s.outputs({rotary_embedding(x, cos(angles), sin(angles)),
                   rotary_embedding(x, cos(angles), sin(angles), {.interleaved = true})});
    });
    table.add("einsum", {f32}, contraction, [](Sample& s) {
        s.output(einsum("biij,kjb,kl->lbi", {s.input({2, 5, 5, 7}), s.input({3, 7, 2}), s.input({3, 4})}));
    });
    table.add("lstm", {f32, f16}, contraction, [](Sample& s) {
        const Value x = s.input({3, 2, 8});
        const RecurrentWeights weights{s.weights({64, 8}), s.weights({64, 16}), s.constant({64})};
        const LstmResult result = lstm(x, weights, {.lengths = s.input(i32, {2}, {2, 3}), .reverse = true});
        s.outputs({result.outputs, result.cell});
    });
    table.add("gru_and_rnn", {f32}, contraction, [](Sample& s) {
        const Value x = s.input({2, 3, 5});
        const Value middle = gru(x, {s.weights({18, 5}), s.weights({18, 6}), {}, s.constant({18})}).outputs;
        s.output(rnn(middle, {s.weights({4, 6}), s.weights({4, 4})}).hidden);
    });
    table.add("linear_attention", {f32}, rounded, [](Sample& s) {
        const std::vector operands{s.input({2, 4, 5, 3}), s.input({2, 2, 5, 3}), s.input({2, 2, 5, 6})};
        const auto [output, memory] =
            linear_attention(operands[0], operands[1], operands[2],
                             {.decay = s.input({2, 2, 5, 3}, {-1, 0}), .rate = s.input({5, 1}, {0, 1})});
        s.outputs({output, memory});
    });
    table.add("causal_conv", {f32}, rounded, [](Sample& s) {
        const Value x = s.input({2, 5, 2});
        const auto [output, past] = causal_conv(x, s.weights({5, 1, 4}), {.past = s.input({2, 5, 3})});
        s.outputs({output, past});
    });
}

}  // namespace

void add_layer_cases(Table& table) {
    add_norm_cases(table);
    add_pool_cases(table);
    add_resize_cases(table);
    add_sampling_cases(table);
    add_sequence_cases(table);
    table.add("cross_entropy", {f32, f16}, rounded, [](Sample& s) {
        const Value logits = s.input({17, 10, 3}, {-4, 4});
        const Value targets = s.input(i64, {17, 3}, {0, 9});
        s.output(cross_entropy(logits, targets, {.weights = s.constant({10}, {0.5, 2}), .ignored_target = 3}));
        s.output(nll_loss(logits, targets, {.reduction = LossReduction::none}));
    });
    table.add("quantize", {i8, u8, i16}, exact, [](Sample& s) {
        const Value zero_point = s.input({5}, {0, 20});
        const Value scale = full(s.graph(), f32, {}, 0.25);
        const Value levels = quantize(s.input(f32, {40, 5}, {-70, 70}), scale, zero_point);
        s.outputs({levels, dequantize(levels, scale, zero_point)});
    });
}

}  // namespace ferrule::test
