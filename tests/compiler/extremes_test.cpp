// Graphs that are far longer, deeper or wider than usual, and numbers at the ends of their types.

#include <limits>

#include "custom/harness.hpp"
#include "support/errors.hpp"

namespace ferrule::test {
namespace {

using testing::ElementsAre;

class Extremes : public Evaluation {
protected:
    Program build(const Value& output, const CompileOptions& options = {}) {
        graph.output("y", output);
        return compile(graph, open_uncached("cpu"), options);
    }
};

TEST_F(Extremes, AKernelMayHaveAnyNumberOfStatementsInARow) {
    constexpr int steps = 30'000;
    const Value x = graph.input("x", f32, {1});
    const Program program = build(parallel_for_each({1}, [&](const Index& i) -> Scalar {
        const Scalar step = x[i];
        Variable total = step;
        for (int k = 1; k < steps; ++k) total += step;
        return total;
    }));
    EXPECT_EQ(program(Tensor::from(std::vector<float>{2}))[0].read<float>()[0], 2 * steps);
}

TEST_F(Extremes, LoopsInAKernelCountAmongItsAxes) {
    const std::function<Scalar(int)> nested = [&](int depth) {
        return sum_over(2, [&](const Scalar& k) { return depth == 0 ? k : k + nested(depth - 1); });
    };
    const Value sums = parallel_for_each(graph, {2}, [&](const Index& /*i*/) { return nested(70); });
    EXPECT_ERROR(Unsupported, "past the limit of 63", build(sums).plan());
}

TEST_F(Extremes, AChainOfLargeConstantsIsComputedInOrder) {
    constexpr std::int64_t count = 20'000;
    constexpr int links = 200;
    Value chain = of(std::vector<double>(count, 1), {count});
    for (int i = 0; i < links; ++i) chain = flip(chain, 0) + max(chain) / max(chain);
    const Program program = build(sum(chain * graph.input("x", f32, {1})));
    EXPECT_EQ(program(Tensor::from(std::vector<float>{1}))[0].read<float>()[0], count * (links + 1));
}

TEST_F(Extremes, TilesAlongAnAxisOfBillionsOverflowNothing) {
    const Value x = graph.input("x", f32, {1, 1, UINT32_MAX, 3});
    const Value y =
        conv_transpose(x, of(std::vector(18, 1.0), {1, 2, 3, 3}), {.strides = {3, 2}, .output_padding = {1, 1}});
    EXPECT_THAT(build(y, {.reproducible = true}).plan().steps().back().summary, testing::HasSubstr("(tile "));
}

TEST_F(Extremes, StridesCannotOverflowTheSizeOfABinding) {
    const Program program = build(-graph.input("x", f32, {2, 2}));
    EXPECT_ERROR(InvalidArgument, "would reach across", program.plan({}, {{"x", {std::int64_t{1} << 62, 1}}}));
}

TEST_F(Extremes, AnEndlessLoopIsNotUnrolledForEver) {
    using Values = std::vector<Value>;
    const auto holds = [](const Values& carried) { return carried[0]; };
    const auto stays = [](const Values& carried) { return LoopResult{carried}; };
    EXPECT_ERROR(Unsupported, "more steps than", result(while_loop({of({1}, {}, boolean)}, holds, stays).carried[0]));
}

TEST_F(Extremes, TheLongAxesOfAnEmptyTensorAreNeverWalked) {
    constexpr std::int64_t vast = std::int64_t{1} << 39;
    EXPECT_THAT(elements(prod(of({}, {vast, 0, 2}), {0, 1})), ElementsAre(1, 1));
}

using ExtremeData = GraphOnDevice;
ON_EVERY_DEVICE(ExtremeData);

TEST_P(ExtremeData, IndicesStayInsideTheirTensor) {
    constexpr double inf = std::numeric_limits<double>::infinity();
    const Value x = input({1, 2, 3});
    const Value wide = input({-inf, -4, 3, 0x1p32, inf}, i64);
    const Value narrow = input({-inf, -4, -1, 3, inf}, i32);
    const Value without_sign = input({0, 1, 3, 0x1p63, inf}, u64);
    EXPECT_THAT(run({take(x, wide), take(x, narrow), take(x, without_sign)}),
                ElementsAre(are({1, 1, 3, 3, 3}), are({1, 1, 3, 3, 3}), are({1, 2, 3, 3, 3})));
}

}  // namespace
}  // namespace ferrule::test
