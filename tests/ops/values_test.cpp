#include <cmath>

#include "ferrule/ops.hpp"
#include "support/evaluation.hpp"

// The operator table compares devices with the evaluator on one lowering. These check the lowerings themselves.

namespace ferrule::test {
namespace {

class Lowering : public Evaluation {};

TEST_F(Lowering, Arithmetic) {
    EXPECT_THAT(elements(mod(row({-7, 7, 6}), row({3, -3, -3}))), are({2, -2, 0}));
    EXPECT_THAT(elements(sign(1 / mod(row({6, -6, 6, -6}), row({3, 3, -3, -3})))), are({1, 1, -1, -1}));
    EXPECT_THAT(elements(pow(row({3, 2, -1, -1, 0}, i64), row({4, -1, -3, 1000, 0}, i64))), are({81, 0, -1, 1, 1}));
    EXPECT_EQ(result(pow(row({3}, i64), 39)).at(0).integer(), 4052555153018976267);
    EXPECT_THAT(elements(softplus(row({-1000, 0, 1000}))), are({0, std::log(2), 1000}, 1e-7));
}

TEST_F(Lowering, SlicesAsPythonDoes) {
    const Value x = row({0, 1, 2, 3, 4});
    EXPECT_THAT(elements(slice(x, 0, {-2, 100})), are({3, 4}));
    EXPECT_THAT(elements(slice(x, 0, {100, -100, -2})), are({4, 2, 0}));
    EXPECT_THAT(elements(slice(x, 0, {3, -1, -1})), are({}));
    EXPECT_THAT(elements(slice(x, 0, {.start = -100, .step = -1})), are({}));
    EXPECT_THAT(elements(pad(x, {-3}, {2}, {PadMode::wrap})), are({3, 4, 3, 4}));
}

TEST_F(Lowering, Repeats) {
    EXPECT_THAT(elements(tile(row({1, 2}), {2})), are({1, 2, 1, 2}));
    EXPECT_THAT(elements(repeat(row({1, 2}), {2})), are({1, 1, 2, 2}));
    EXPECT_THAT(elements(depth_to_space(of({0, 1, 2, 3, 4, 5, 6, 7}, {1, 4, 1, 2}), 2)), are({0, 2, 1, 3, 4, 6, 5, 7}));
}

TEST_F(Lowering, Reductions) {
    const Value x = row({1, 5, 5, 3});
    EXPECT_THAT(elements(variance(x + 1e6)), are({2.75}));
    EXPECT_THAT(elements(sum(x, Axes())), are({1, 5, 5, 3}));
    EXPECT_THAT(elements(stack({argmax(x, 0), argmax(x, 0, {.last = true}), argmin(row({0, std::nan("")}), 0)}, 0)),
                are({1, 2, 1}));
    EXPECT_THAT(elements(cumsum(x, 0, {.exclusive = true, .reverse = true})), are({13, 8, 3, 0}));
    EXPECT_THAT(elements(logsumexp(row({1000, 1000}, f64))), are({1000 + std::log(2)}, 1e-12));
}

TEST_F(Lowering, BatchNormOfHalvesSurvivesALargeMean) {
    const Value x = of({499, 500, 501.5}, {3, 1}, f16);
    EXPECT_THAT(elements(batch_norm(x, row({500}, f16), row({9}, f16), {.epsilon = 0})), are({-1.0 / 3, 0, 0.5}, 1e-3));
    EXPECT_THAT(elements(batch_norm(x, row({500.1}), row({4}), {.epsilon = 0})), are({-0.55, -0.05, 0.7}, 1e-3));
}

TEST_F(Lowering, TransposedConvolution) {
    const Value x = of({1, 2, 3}, {1, 1, 3});
    const Value taps = of({1, 10, 100}, {1, 1, 3});
    EXPECT_THAT(elements(conv_transpose(x, taps, {.strides = {2}})), are({1, 10, 102, 20, 203, 30, 300}));
    EXPECT_THAT(elements(conv_transpose(x, taps, {.strides = {2}, .padding = {{3}, {0}}, .output_padding = {1}})),
                are({20, 203, 30, 300, 0}));
    EXPECT_THAT(elements(conv_transpose(x, taps, {.strides = {3}, .dilations = {2}})),
                are({1, 0, 10, 2, 100, 20, 3, 200, 30, 0, 300}));
}

TEST_F(Lowering, Pooling) {
    const Value x = row({-1, -2, -3, -4, -5});
    EXPECT_THAT(elements(max_pool(x, {.window = {2}, .padding = 1})), are({-1, -2, -4}));
    EXPECT_THAT(elements(argmax_pool(x, {.window = {2}, .padding = 1})), are({0, 1, 3}));
    EXPECT_THAT(elements(average_pool(x, {.window = {2}, .ceil_mode = true, .count_padding = true})),
                are({-1.5, -3.5, -5}));
    EXPECT_THAT(elements(average_pool(x, {.window = {2}, .padding = 1, .count_padding = true})),
                are({-0.5, -2.5, -4.5}));
}

TEST_F(Lowering, Resizing) {
    using enum Interpolation;
    const Value x = row({0, 4});
    EXPECT_THAT(elements(resize(x, {4}, {.interpolation = linear})), are({0, 1, 3, 4}));
    EXPECT_THAT(elements(rescale(x, {2.6}, {linear, Coordinates::align_corners})), are({0, 1, 2, 3, 4}));
    EXPECT_THAT(elements(resize(x, {4}, {nearest, Coordinates::asymmetric, Rounding::half_up})), are({0, 4, 4, 4}));
    EXPECT_EQ(rescale(arange(graph, 10), {0.7}).extent(0), 7);
    EXPECT_THAT(elements(grid_sample(of({0, 4}, {1, 1, 2}), of({0, 1, 3}, {1, 3, 1}))), are({2, 2, 0}));
}

TEST_F(Lowering, Einsum) {
    const Value a = of({1, 2, 3, 4}, {2, 2});
    EXPECT_THAT(elements(einsum("ii", {a})), are({5}));
    EXPECT_THAT(elements(einsum("ba", {a})), are({1, 3, 2, 4}));
    EXPECT_THAT(elements(einsum("...j, kj, k -> ...", {a, a, row({1, 10})})), are({115, 261}));
}

TEST_F(Lowering, AttentionHidesKeys) {
    const Value zeros = of({0, 0}, {1, 2, 1});
    const Value values = of({2, 6}, {1, 2, 1});
    EXPECT_THAT(elements(attention(zeros, zeros, values, {.causal = true})), are({2, 4}));
    EXPECT_THAT(elements(attention(zeros, zeros, values, {.causal = true, .past = -1})), are({0, 2}));
    EXPECT_THAT(elements(attention(zeros, zeros, values, {.mask = of({0, 1, 0, 0}, {2, 2}, boolean)})), are({6, 0}));
}

TEST_F(Lowering, RecurrenceStopsAtEachLength) {
    const Value one = of({1}, {1, 1});
    const auto [outputs, hidden] = rnn(of({1, 10, 2, 20, 3, 30}, {3, 2, 1}), {one, one},
                                       {.lengths = row({3, 2}, i32), .reverse = true, .candidate = relu});
    EXPECT_THAT(elements(outputs), are({6, 30, 5, 20, 3, 0}));
    EXPECT_THAT(elements(hidden), are({6, 30}));
}

TEST_F(Lowering, QuantisationSaturates) {
    const Value levels = quantize(row({-100, 1, 3, 1000}), row({2}), row({10}, u8));
    EXPECT_THAT(elements(levels), are({0, 10, 12, 255}));
    EXPECT_THAT(elements(dequantize(levels, row({2}), row({10}, u8))), are({-20, 0, 4, 490}));
}

/// The compiler matches these forms.
TEST_F(Lowering, KeepsTheFormsThatFuse) {
    const auto region = [](const Value& value) { return ir::to_string(*ops::producer(value).regions.at(0)); };
    const Value x = graph.input("x", f32, {"n", 3, "h", "w"});
    EXPECT_THAT(region(rescale(x, {2, 2})), testing::Not(testing::HasSubstr("gather")));
    EXPECT_THAT(region(rescale(x, {1.5, 2})), testing::HasSubstr("gather"));
    EXPECT_THAT(region(max_pool(x, {.window = {2, 2}})), testing::Not(testing::HasSubstr("pad")));
    EXPECT_EQ(reshape(mean(x, {2, 3}), {"n", -1}).shape(), (Extents{"n", 3}));
}

}  // namespace
}  // namespace ferrule::test
