#include <cmath>
#include <limits>

#include "ferrule/ops.hpp"
#include "operators/cases.hpp"

namespace ferrule::test {
namespace {

using enum Kind;

constexpr ReduceOptions keep{.keep_dims = true};

struct Layout {
    std::string name;
    Shape shape;
    Axes axes;
};

void add_reduce_cases(Table& table) {
    const std::vector<Layout> layouts{
        {"rows", {37, 131}, {1}},
        {"short_rows", {1000, 3}, {1}},
        {"long_rows", {2, 70001}, {1}},
        {"columns", {131, 37}, {0}},
        {"long_columns", {30011, 3}, {0}},
        {"middle", {3, 50, 17}, {1}},
        {"outer_and_inner", {5, 6, 7, 9}, {0, 2, 3}},
        {"everything", {300007}, {0}},
        {"extent_1", {4, 1, 5}, {1}},
        {"rank_8", {2, 3, 2, 3, 2, 3, 2, 3}, {0, 3, 4, 6}},
    };
    for (const Layout& layout : layouts) {
        table.add("reduce_" + layout.name, {f32, f16}, rounded, [layout](Sample& s) {
            const Value x = s.input(layout.shape, {-0.2, 0.4});
            s.outputs({sum(x, layout.axes), max(x, layout.axes, keep)});
        });
    }
    table.add("reduce", float_types, rounded, [](Sample& s) {
        const Value x = s.input({5, 41}, {0.5, 1.6});
        s.outputs(
            {sum(x, 1), prod(x, 1), min(x, 1), max(x, 1), mean(x, 1), variance(x, 1), norm(x, 1), logsumexp(x, 1)});
    });
    table.add("reduce", integer_types, exact, [](Sample& s) {
        const Value x = s.input({5, 41});
        s.outputs({sum(x, 1), prod(x | 1, 1), min(x, 1), max(x, 1), sum(x, 1) / 3});
    });
    table.add("reduce_truth", {boolean}, exact, [](Sample& s) {
        const Value x = s.input({40, 3});
        s.outputs({any(x, 1), all(x, 1), all(s.input({0}))});
    });
    table.add("reduce_nothing", {f32, i32}, exact, [](Sample& s) {
        const Value x = s.input({3, 0});
        s.outputs({sum(x, 1), prod(x, 1), min(x, 1), max(x, 1), sum(x, 0)});
    });
    table.add("reduce_nan_anywhere", {f32, f16, f64}, exact, [](Sample& s) {
        const Value x = where(eye(s.graph(), boolean, 71, 70), std::nan(""), s.input({71, 70}));
        s.outputs({max(x, 1), min(x, 0), argmax(x, 1), argmin(x, 0), isnan(sum(x, 1))});
    });
    table.add("reduce_infinities", {f32}, rounded, [](Sample& s) {
        constexpr double inf = std::numeric_limits<double>::infinity();
        const Value x = reshape(s.input_of({inf, 1, -inf, 1, inf, -inf, -inf, -inf, 500, 501}), {5, 2});
        s.outputs({sum(x, 1), max(x, 1), logsumexp(x, 1), softmax(x), cumsum(x, 1)});
    });
    table.add("sum_beyond_the_precision_of_its_type", {f32, f16, bf16}, rounded,
              [](Sample& s) { s.output(sum(broadcast_to(s.input({1}, {0.001, 0.002}), {2000003}))); });
    table.add("variance_far_from_zero", {f32}, rounded,
              [](Sample& s) { s.output(variance(s.input({3, 500}, {999, 1001}), 1)); });
    table.add("regression_sums", {f32}, rounded, [](Sample& s) {
        const Value x = s.open_input({"n"}, {100003}) + 1;
        const Value y = s.open_input({"n"}, {100003}) + 1;
        s.outputs({sum(x), sum(y), sum(x * y), sum(x * x), mean(x)});
    });
    table.add("reductions_in_turn", {f32}, rounded, [](Sample& s) {
        const Value x = s.input({19, 23});
        const Value rows = x - mean(x, 1, keep);
        s.outputs(
            {rows / norm(rows, 0, keep), max(sum(transpose(x) * 2, 1)), sum(pad(exp(x), {2}, {1}, {.fill = 1}), 1)});
    });
    table.add("arg_extremes", {f32, f16, i8, i64}, exact, [](Sample& s) {
        const Value x = s.input({9, 300}, {-20, 20});
        s.outputs({argmax(x, 1), argmin(x, 0, {.keep_dims = true}), argmax(x, 1, {.last = true})});
    });
    table.add("determinant", {f64}, rounded, [](Sample& s) { s.output(determinant(s.input({5, 4, 4}))); });
}

void add_scan_cases(Table& table) {
    const std::vector<Layout> layouts{
        {"rows", {13, 257}, {1}},
        {"short_rows", {500, 3}, {1}},
        {"long_row", {100003}, {0}},
        {"long_rows", {3, 20011}, {1}},
        {"very_long_rows", {2, 1100003}, {1}},
        {"rows_of_several_rounds", {5, 5001}, {1}},
        {"columns", {301, 35}, {0}},
        {"long_columns", {10007, 2}, {0}},
        {"middle", {3, 40, 5}, {1}},
        {"extent_1", {6, 1}, {1}},
        {"empty", {2, 0}, {1}},
    };
    for (const Layout& layout : layouts) {
        table.add("cumsum_" + layout.name, {f32}, rounded,
                  [layout](Sample& s) { s.output(cumsum(abs(s.input(layout.shape)) * 2, layout.axes[0])); });
    }
    table.add("scans", float_types, rounded, [](Sample& s) {
        const Value x = s.input({3, 70}, {0.7, 1.3});
        s.outputs({cumsum(x, 1), cumprod(x, 1), cummin(x, 1), cummax(x, 0)});
    });
    table.add("scans", {u8, i32, i64}, exact, [](Sample& s) {
        const Value x = s.input({2, 5000});
        s.outputs({cumsum(x, 1), cummax(x, 1, {.exclusive = true})});
    });
    table.add("scan_of_a_long_row", {f64, i64}, rounded,
              [](Sample& s) { s.output(cumsum(s.input({40009}, {0, 9}), 0)); });
    table.add("scan_directions", {f32}, rounded, [](Sample& s) {
        const Value x = s.input({4, 45}, {0, 1});
        s.outputs(
            {cumsum(x, 1, {.exclusive = true}), cumsum(x, 1, {.reverse = true}), sqrt(cumsum(x, 0, {true, true}))});
    });
    table.add("scan_carries_nan", {f32}, exact,
              [](Sample& s) { s.output(cummax(s.input_of({1, 3, 2, std::nan(""), 5, 4}), 0)); });
}

}  // namespace

void add_reduction_cases(Table& table) {
    add_reduce_cases(table);
    add_scan_cases(table);
}

}  // namespace ferrule::test
