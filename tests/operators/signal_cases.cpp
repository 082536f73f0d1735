#include "ferrule/autodiff.hpp"
#include "ferrule/ops.hpp"
#include "operators/cases.hpp"

namespace ferrule::test {
namespace {

using enum Kind;

void add_spectral_cases(Table& table) {
    for (const std::int64_t length : {10, 100, 257}) {
        table.add("dft_of_" + std::to_string(length), {f32}, rounded,
                  [length](Sample& s) { s.output(dft(s.input({2, length, 2}))); });
    }
    table.add("real_dft", {f32, f64}, rounded, [](Sample& s) {
        const Value spectrum = dft(s.input({15, 3, 1}), 0, {.onesided = true});
        s.outputs({spectrum, dft(spectrum, 0, {.length = 15, .inverse = true, .onesided = true})});
    });
    table.add("stft", {f32}, rounded, [](Sample& s) {
        const Value window = cosine_window(s.graph(), WindowKind::hann, 16);
        s.output(stft(s.open_input({"batch", "samples", 1}, {2, 61, 1}), 16, 6, {.window = window}));
        s.output(mel_filters(s.graph(), {.bands = 4, .dft_length = 16, .sample_rate = 8000, .highest = 4000}));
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

void add_image_cases(Table& table) {
    table.add("deform_conv", {f32}, rounded, [](Sample& s) {
        const Value x = s.input({2, 4, 5, 6});
        const Value offsets = s.input({2, 16, 4, 5}, {-2, 2});
        s.output(deform_conv(x, s.weights({6, 2, 2, 2}), offsets, s.input({2, 8, 4, 5}), {.groups = 2}));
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
    table.add("gradients_of_regions", {f32}, rounded, [](Sample& s) {
        const Value x = s.input({2, 3, 9, 11});
        const Value boxes = reshape(s.input_of({0.3, 1.1, 9.4, 7.7, -3.3, 2.1, 4.2, 14.6, 1.3, 0.6, 8.1, 5.2}), {3, 4});
        const Value samples = s.input(i32, {3}, {0, 1});
        s.outputs(gradients({roi_align(x, boxes, samples, {2, 3})}, {s.input({3, 3, 2, 3})}, {x, boxes}));
        s.outputs(gradients({roi_pool(x, boxes, samples, {2, 3})}, {s.input({3, 3, 2, 3})}, {x}));
    });
    table.add("resize_with_offsets", {f32}, rounded, [](Sample& s) {
        s.output(resize(s.input({2, 5, 6}), {7, 4}, {{1.5, 0.25, 0}, {0.7}}, {.interpolation = Interpolation::linear}));
    });
}

}  // namespace

void add_signal_cases(Table& table) {
    add_spectral_cases(table);
    add_image_cases(table);
    table.add("determinant", {f64}, rounded, [](Sample& s) { s.output(determinant(s.input({5, 4, 4}))); });
    table.add("over_several_axes", {f32, f16}, rounded, [](Sample& s) {
        const Value x = s.input({3, 4, 5});
        s.outputs({softmax(x, {0, 2}), hardmax(x, {0, 2}), mean_variance_norm(x, {0, 1}), lp_normalize(x, 1, 3),
                   shrink(x, 0.5, 0.25), thresholded_relu(x, 0.25),
                   local_response_norm(x, 3, {.within_channel = true})});
    });
    table.add("partial_rows", {f32}, exact, [](Sample& s) {
        const Value x = s.input({3, 6, 2});
        const Value counts = s.input(i32, {3, 1, 1}, {0, 7});
        s.outputs({reverse_subsequences(x, counts, 1), update_slice(x, s.input({3, 4, 2}), counts, 1, {.wrap = true})});
    });
}

}  // namespace ferrule::test
