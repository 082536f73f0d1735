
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
}

}  // namespace

void add_layer_cases(Table& table) {
    add_norm_cases(table);
    add_pool_cases(table);
    add_resize_cases(table);
}

}  // namespace ferrule::test
