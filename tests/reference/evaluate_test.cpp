#include <cmath>
#include <limits>

#include "ferrule/ops.hpp"
#include "support/errors.hpp"
#include "support/evaluation.hpp"

namespace ferrule::test {
namespace {

constexpr double inf = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

class Reference : public Evaluation {};

TEST_F(Reference, RoundsOnlyInCastsAndOutputs) {
    const Value large = row({2048}, f16);
    EXPECT_THAT(elements(large + 1 - large), are({1}));
    EXPECT_THAT(elements(large + 1), are({2048}));
    EXPECT_THAT(elements(cast(row({2049}), f16) - large), are({0}));
}

TEST_F(Reference, KeepsIntegersExact) {
    const Value odd = full(graph, i64, {}, (std::int64_t{1} << 62) + 1);
    EXPECT_EQ(result(odd - 2).at(0).integer(), (std::int64_t{1} << 62) - 1);
    EXPECT_THAT(elements(row({100, -128}, i8) * 2 / 4), are({-14, 0}));
    EXPECT_THAT(elements(row({-7, 7, 5, -inf}, i32) / row({2, -2, 0, -1}, i32)), are({-3, -3, 0, -0x1p31}));
    EXPECT_THAT(elements(fmod(row({-7, 7, 5, -inf}, i64), row({2, -2, 0, -1}, i64))), are({-1, 1, 0, 0}));
    EXPECT_THAT(elements(row({inf, 1}, u64) > 2), are({1, 0}));
    EXPECT_THAT(elements(shift_left(row({3}, u8), row({7, 8, 200}, u8))), are({128, 0, 0}));
    EXPECT_THAT(elements(shift_right(row({-9}, i16), row({1, 16, -1}, i16))), are({-5, -1, -1}));
}

TEST_F(Reference, CastsSaturateFloatsAndWrapIntegers) {
    EXPECT_THAT(elements(cast(row({-1.9, 300, -inf, not_a_number}), i8)), are({-1, 127, -128, 0}));
    EXPECT_THAT(elements(cast(row({300, -1}, i32), u8)), are({44, 255}));
    EXPECT_THAT(elements(cast(row({256, 0}, i32), boolean)), are({1, 0}));
    EXPECT_THAT(elements(round(row({0.5, 1.5, -2.5}))), are({0, 2, -2}));
}

TEST_F(Reference, PropagatesNan) {
    const Value x = row({1, not_a_number, 3});
    EXPECT_THAT(elements(maximum(x, 2)), are({2, not_a_number, 3}));
    EXPECT_THAT(elements(minimum(2, x)), are({1, not_a_number, 2}));
    EXPECT_THAT(elements(max(x)), are({not_a_number}));
    EXPECT_THAT(elements(x != x), are({0, 1, 0}));
}

TEST_F(Reference, PadsInEveryMode) {
    const auto padded = [&](PadMode mode) { return elements(pad(row({1, 2, 3}), {4}, {2}, {mode, 9})); };
    EXPECT_THAT(padded(PadMode::constant), are({9, 9, 9, 9, 1, 2, 3, 9, 9}));
    EXPECT_THAT(padded(PadMode::edge), are({1, 1, 1, 1, 1, 2, 3, 3, 3}));
    EXPECT_THAT(padded(PadMode::reflect), are({1, 2, 3, 2, 1, 2, 3, 2, 1}));
    EXPECT_THAT(padded(PadMode::symmetric), are({3, 3, 2, 1, 1, 2, 3, 3, 2}));
    EXPECT_THAT(padded(PadMode::wrap), are({3, 1, 2, 3, 1, 2, 3, 1, 2}));
}

TEST_F(Reference, MovesElements) {
    const Value x = of({1, 2, 3, 4, 5, 6}, {2, 3});
    EXPECT_THAT(elements(transpose(x)), are({1, 4, 2, 5, 3, 6}));
    EXPECT_THAT(elements(slice(x, 1, {.step = -2})), are({3, 1, 6, 4}));
    EXPECT_THAT(elements(concat({x, of({7, 8}, {2, 1})}, 1)), are({1, 2, 3, 7, 4, 5, 6, 8}));
    EXPECT_THAT(elements(broadcast_to(of({7, 8}, {2, 1}), {2, 2})), are({7, 7, 8, 8}));
    EXPECT_THAT(elements(take(x, row({-1, 7, -9}, i32), 1)), are({3, 3, 1, 6, 6, 4}));
}

TEST_F(Reference, ReducesAndScans) {
    const Value x = of({1, 2, 3, 4, 5, 6, 7, 8}, {2, 2, 2});
    EXPECT_THAT(elements(sum(x, {0, 2})), are({14, 22}));
    EXPECT_THAT(elements(cumprod(x, 1)), are({1, 2, 3, 8, 5, 6, 35, 48}));
    EXPECT_THAT(elements(max(of({}, {2, 0}), 1)), are({-inf, -inf}));
    EXPECT_THAT(elements(min(of({}, {0}, i8))), are({127}));
}

TEST_F(Reference, MultipliesMatrices) {
    const Value a = of({1, 2, 3, 4}, {2, 1, 2});
    EXPECT_THAT(elements(matmul(a, of({5, 6, 7, 8}, {2, 2}))), are({19, 22, 43, 50}));
    EXPECT_THAT(elements(matmul(a, of({5, 6, 7, 8}, {2, 2, 1}))), are({17, 53}));
    EXPECT_THAT(elements(matmul(of({}, {1, 0}), of({}, {0, 2}))), are({0, 0}));
}

TEST_F(Reference, Convolves) {
    const Value image = of({1, 2, 3, 4, 5, 6, 7, 8, 9}, {1, 1, 3, 3});
    const Value taps = of({1, 10, 100, 1000}, {1, 1, 2, 2});
    EXPECT_THAT(elements(conv(image, taps, {.strides = {2}, .padding = {{1, 0}, {0, 1}}})),
                are({2100, 300, 8754, 906}));
    EXPECT_THAT(elements(conv(image, taps, {.dilations = {2}})), are({9731}));
    EXPECT_THAT(elements(conv(of({1, 2, 3, 4}, {2, 2, 1}), of({1, 10, 100, 1000}, {4, 1, 1}), {.groups = 2})),
                are({1, 10, 200, 2000, 3, 30, 400, 4000}));
}

TEST_F(Reference, RefusesInputsThatDoNotFit) {
    graph.output("y", graph.input("x", f32, {2}));
    EXPECT_ERROR(InvalidArgument, "input 'x' is i32", evaluate(graph, {array_of({1, 2}, {2}, i32)}));
    EXPECT_ERROR(InvalidArgument, "input 'x' has the shape [1]", evaluate(graph, {array_of({1}, {1})}));
}

}  // namespace
}  // namespace ferrule::test
