
#include "ferrule/kernel.hpp"
#include "ferrule/ops.hpp"
#include "operators/cases.hpp"

namespace ferrule::test {
namespace {

using enum Kind;

/// One type of each size.
const Types sizes{u8, f16, f32, i64};

void add_view_cases(Table& table) {
    table.add("transpose", all_types, exact, [](Sample& s) { s.output(transpose(s.input({67, 45}))); });
    table.add("channels_last", {f32, f16}, exact, [](Sample& s) {
        s.output(permute(s.input({2, 3, 17, 40}), {0, 2, 3, 1}));
        s.output(permute(s.input({2, 9, 11, 64}), {0, 3, 1, 2}));
    });
    table.add("permute_rank_8", {f32}, exact,
              [](Sample& s) { s.output(permute(s.input({2, 3, 2, 1, 3, 2, 2, 3}), {7, 0, 5, 2, 3, 6, 1, 4})); });
    table.add("reshape_across_a_transpose", {f32}, exact,
              [](Sample& s) { s.output(transpose(reshape(transpose(s.input({6, 35})), {15, -1}))); });
    table.add("axes_come_and_go", {f32}, exact, [](Sample& s) {
        const Value x = s.input({3, 1, 4, 5});
        s.outputs({squeeze(x, {1}), expand_dims(x, {0, -1}), flatten(x, 1), broadcast_to(x, {2, 3, 6, 4, 5})});
    });
    table.add("slices", sizes, exact, [](Sample& s) {
        const Value x = s.input({7, 38});
        s.outputs({slice(x, 1, {1, -2}), slice(x, 1, {-1, 0, -3}), slice(x, 0, {.start = 2, .step = 2}), flip(x, 1),
                   slice(x, 0, {5, 2})});
    });
    table.add("slices_of_named_extents", {f32}, exact, [](Sample& s) {
        const Value x = s.open_input({"n"}, {11});
        s.outputs({slice(x, 0, {.start = -4}), slice(x, 0, {x.extent(0) / 2, 100}), slice(x, 0, {.step = -2})});
    });
    table.add("split", {f32}, exact, [](Sample& s) { s.outputs(split(s.input({4, 12, 3}), 1, {5, 0, 7})); });
    table.add("tile_and_repeat", {f32, u8}, exact, [](Sample& s) {
        const Value x = s.input({3, 5});
        s.outputs({tile(x, {2, 3}), repeat(x, {3, 2})});
    });
    table.add("pixel_blocks", {f32, f16}, exact, [](Sample& s) {
        const Value x = s.input({2, 18, 4, 6});
        for (const BlockOrder order : {BlockOrder::channel_major, BlockOrder::block_major}) {
            s.outputs({depth_to_space(x, 3, order), space_to_depth(x, 2, order)});
        }
    });
}

void add_joining_cases(Table& table) {
    table.add("concat", sizes, exact, [](Sample& s) {
        s.output(concat({s.input({3, 5, 7}), s.input({3, 0, 7}), s.input({3, 1, 7}), s.input({3, 10, 7})}, 1));
        s.output(stack({s.input({33}), s.input({33}), s.constant({33}, {0, 9})}, -1));
    });
    table.add("concat_of_many", {f32}, exact, [](Sample& s) {
        std::vector<Value> parts;
        for (int i = 1; i <= 40; ++i) parts.push_back(s.input({2, (i % 3) + 1}));
        s.output(concat(parts, 1));
    });
    table.add("concat_within_a_chain", {f32}, rounded, [](Sample& s) {
        const Value x = s.input({5, 6}, {0.5, 2});
        const Value joined = concat({log(x), pad(1 / x, {1}, {2}), concat({x, x}, 1)}, 1);
        s.output(exp(slice(joined, 1, {3, -4, 2})));
    });
    for (const auto& [name, mode] : {std::pair{"constant", PadMode::constant},
                                     {"edge", PadMode::edge},
                                     {"reflect", PadMode::reflect},
                                     {"symmetric", PadMode::symmetric},
                                     {"wrap", PadMode::wrap}}) {
        table.add(std::string("pad_") + name, {f32, i8}, exact, [options = PadOptions{mode, 3}](Sample& s) {
            const Value x = s.input({2, 5, 19});
            s.outputs({pad(x, {2, 3}, {1, 0}, options), pad(x, {-1, 4}, {2, -3}, options),
                       pad(x, {3, 12, 0}, {5, 17, 0}, options)});
            s.output(pad(s.input({1}), {2}, {3}, options));
        });
    }
    table.add("pad_of_nothing", {f32}, exact, [](Sample& s) { s.output(pad(s.input({2, 0}), {1}, {2}, {.fill = 5})); });
    table.add("pad_after_a_function", {f32}, rounded,
              [](Sample& s) { s.output(pad(pad(exp(s.input({4, 9})), {1, 1}, {1, 1}), {2}, {2}, {.fill = -1}) + 2); });
}

void add_indexing_cases(Table& table) {
    table.add("take", sizes, exact, [](Sample& s) {
        const Value x = s.input({6, 9, 5});
        s.outputs({take(x, s.input(i64, {2, 4}, {-9, 8}), 1), take(x, s.input(i32, {17}, {0, 4}), 2),
                   take(x, s.input(i64, {}, {0, 5}))});
    });
    table.add("take_clamps", {i8, u8, i32, u32, i64, u64}, exact, [](Sample& s) {
        const Value data = s.input(f32, {10, 3}, {-1, 1});
        s.output(take(data, s.edge_values()));
    });
    table.add("take_within_a_chain", {f32}, rounded, [](Sample& s) {
        const Value indices = s.input(i32, {20}, {0, 11});
        const Value rows = take(pad(exp(s.input({10, 7})), {1, 0}, {1, 0}), take(indices, indices) - 1);
        s.outputs({sum(rows, 1), take(s.constant({12, 8}), indices) * 2, take(rows, s.input(i64, {0}, {0, 0}))});
    });
    table.add("take_by_coordinates", {f32}, exact, [](Sample& s) {
        const Value x = s.input({4, 5, 6});
        s.output(take_along_axis(x, s.input(i64, {3, 8, 6}, {-5, 4}), 1));
        s.output(gather_nd(x, s.input(i64, {7, 2}, {-4, 3})));
        s.output(gather_nd(x, s.input(i32, {4, 3, 1}, {0, 4}), 1));
    });
    table.add("masks", {f32}, exact, [](Sample& s) {
        const Value x = s.input({2, 5, 7});
        s.outputs(
            {tril(x), triu(x, 2), tril(x, s.input(i64, {}, {-2, -1})), one_hot(s.input(i32, {3, 4}, {-7, 7}), 5, 1)});
    });
    table.add("partial_rows", {f32}, exact, [](Sample& s) {
        const Value x = s.input({3, 6, 2});
        const Value counts = s.input(i32, {3, 1, 1}, {0, 7});
        s.outputs({reverse_subsequences(x, counts, 1), update_slice(x, s.input({3, 4, 2}), counts, 1, {.wrap = true})});
    });
}

void add_ordering_cases(Table& table) {
    table.add("sort", {f32, i8}, exact, [](Sample& s) { s.output(sort(s.input({3, 20, 2}), 1)); });
    table.add("top_k", {f32}, exact, [](Sample& s) { s.output(top_k(s.input({40, 90}), 35).indices); });
    table.add("scatter", {f32}, exact, [](Sample& s) {
        s.output(scatter(s.input({90, 50}), s.input(i32, {70}, {-9, 95}), s.input({70, 50}), 0, Combine::max));
    });
    table.add("tiled_kernel", {f32, f16, u8}, exact, [](Sample& s) {
        const Value x = s.input({11, 6});
        s.output(parallel_for_each(x.shape(), Tile{4, 4}, [&](const TiledIndex& t) -> Scalar {
            const TileArray square(x.dtype(), {4, 4});
            square[t.local] = x[t.global];
            barrier();
            return square[{t.local[1], t.local[0]}];
        }));
    });
}

}  // namespace

void add_movement_cases(Table& table) {
    add_view_cases(table);
    add_joining_cases(table);
    add_indexing_cases(table);
    add_ordering_cases(table);
}

}  // namespace ferrule::test
