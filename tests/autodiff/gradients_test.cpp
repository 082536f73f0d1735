#include <limits>

#include "autodiff/differences.hpp"
#include "ferrule/autodiff.hpp"
#include "ferrule/ops.hpp"
#include "support/evaluation.hpp"

namespace ferrule::test {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class Gradient : public Evaluation {
protected:
    std::vector<double> of_sum(const Value& y, const Value& x) { return elements(gradients(sum(y), {x})[0]); }
};

testing::AssertionResult matches_differences(const std::function<void(Sample&)>& build) {
    Sample sample(f64, "seed");
    build(sample);
    const Differentiated differentiated(sample);
    return differentiated.has_gradients() ? differentiated.matches_differences() : testing::AssertionFailure();
}

TEST(GradientsOfRegions, MatchDifferencesForImagesAndBoxes) {
    const auto check = [](const auto& pooling) {
        return matches_differences([&](Sample& s) {
            // One box reaches past its image, two overlap, and one is empty.
            const Value boxes =
                s.input_of({0.3, 1.1, 9.4, 7.7, -3.3, 2.1, 4.2, 14.6, 1.3, 0.6, 8.1, 5.2, 5.1, 5.2, 4.4, 5.9});
            const Value images = arange(s.graph(), 4) / 3;
            s.output(pooling(s.input({2, 2, 9, 11}), reshape(boxes, {4, 4}), images));
        });
    };
    for (const RoiAlignOptions& options : {RoiAlignOptions{.fill = 2},
                                           {.align_corners = true},
                                           {.interpolation = Interpolation::nearest},
                                           {.reduction = RoiReduction::max},
                                           {.reduction = RoiReduction::max_term}}) {
        EXPECT_TRUE(check([&](const Value& x, const Value& boxes, const Value& images) {
            return roi_align(x, boxes, images, {2, 3}, options);
        }));
    }
    EXPECT_TRUE(check([](const Value& x, const Value& boxes, const Value& images) {
        return roi_pool(x, stop_gradient(boxes), images, {2, 4});
    }));
}

TEST_F(Gradient, AtCornersFollowsTheConventions) {
    const Value x = row({-1, 0, 1});
    EXPECT_THAT(of_sum(relu(x), x), are({0, 0, 1}));
    EXPECT_THAT(of_sum(abs(x), x), are({-1, 0, 1}));
    EXPECT_THAT(of_sum(clip(x, -1, 1), x), are({0, 1, 0}));
    EXPECT_THAT(of_sum(softplus(x), x), are({0.26894142, 0.5, 0.73105858}, 1e-6));
}

TEST_F(Gradient, OfARemainderIsOneAlsoWhereThatIsZero) {
    const Value x = row({0, 6, -6, 1});
    EXPECT_THAT(of_sum(mod(x, -3), x), are({1, 1, 1, 1}));
}

TEST_F(Gradient, OfTiedMaximaIsSharedButAPoolGivesItToTheFirst) {
    const Value x = row({2, 2, 1, 1});
    EXPECT_THAT(of_sum(max(x), x), are({0.5, 0.5, 0, 0}));
    EXPECT_THAT(of_sum(max_pool(x, {.window = {2}}), x), are({1, 0, 1, 0}));
    EXPECT_THAT(of_sum(max_pool(-x, {.window = {3}, .strides = {1}, .padding = 1}), x), are({-1, 0, -3, 0}));
}

TEST_F(Gradient, OfAPooledReluReachesBothItsResultAndItsOperand) {
    const Value x = row({-2, -1, 0, -3, 1, 4});
    const Value rectified = relu(reshape(x, {1, 1, 6}));
    const Value pooled = max_pool(rectified, {.window = {2}});
    EXPECT_THAT(of_sum(pooled, x), are({0, 0, 0, 0, 0, 1}));
    EXPECT_THAT(of_sum(pooled, rectified), are({1, 0, 1, 0, 0, 1}));
    EXPECT_THAT(of_sum(sum(pooled) + sum(rectified), x), are({0, 0, 0, 0, 1, 2}));
}

TEST_F(Gradient, OfPaddedAveragesCountsWhatTheAverageCounts) {
    const Value x = row({1, 2, 3});
    PoolOptions options{.window = {2}, .padding = 1};
    EXPECT_THAT(of_sum(average_pool(x, options), x), are({1, 0.5, 0.5}));
    options.count_padding = true;
    EXPECT_THAT(of_sum(average_pool(x, options), x), are({0.5, 0.5, 0.5}));
}

TEST_F(Gradient, OfProductsSurvivesZeros) {
    const Value x = row({2, 0, 3, 0});
    EXPECT_THAT(of_sum(prod(slice(x, 0, {.stop = 3})), x), are({0, 6, 0, 0}));
    EXPECT_THAT(of_sum(cumprod(x, 0), x), are({1, 8, 0, 0}));
}

TEST_F(Gradient, IgnoresTheBranchThatWasNotTaken) {
    const Value x = row({-4, 0, 4, 1000});
    EXPECT_THAT(of_sum(where((x > 0) & (x < 9), sqrt(x), 0), x), are({0, 0, 0.25, 0}));
    EXPECT_THAT(of_sum(where(x > 0, -(x * log(x)), 0), x), are({0, 0, -2.38629436, -7.90775528}, 1e-6));
    EXPECT_THAT(of_sum(elu(x), x), are({0.01831564, 1, 1, 1}, 1e-6));
    EXPECT_THAT(of_sum(sigmoid(-x), x), are({-0.01766271, -0.25, -0.01766271, 0}, 1e-6));
}

TEST_F(Gradient, IsDifferentiatedRightlyWhereItIsZero) {
    const auto curvature = [&](const Value& y, const Value& x) { return of_sum(gradients(sum(y), {x})[0], x); };
    const Value x = row({0});
    EXPECT_THAT(curvature(square(expm1(x)), x), are({2}));
    EXPECT_THAT(curvature(square(x / 2), x), are({0.5}));
}

TEST_F(Gradient, OfAFullyMaskedRowIsZero) {
    const Value q = of({1, 2}, {1, 2, 1});
    const Value k = of({0.5, -0.5}, {1, 2, 1});
    constexpr double hidden = -std::numeric_limits<double>::infinity();
    for (const Value& mask : {of({0, 0, 1, 1}, {2, 2}, boolean), of({hidden, hidden, 0, 0}, {2, 2})}) {
        const Value y = attention(q, k, k, {.mask = mask});
        EXPECT_THAT(of_sum(y, q), are({0, 0.10499359}, 1e-6));
        EXPECT_THAT(of_sum(y, k), are({1.09078425, -0.09078425}, 1e-6));
    }
}

TEST_F(Gradient, CanBeStoppedOrReplaced) {
    const Value x = row({0.25, 1.75});
    EXPECT_THAT(of_sum(x * stop_gradient(x), x), are({0.25, 1.75}));
    EXPECT_THAT(of_sum(row({1}), x), are({0, 0}));
    const Value rounded = custom_gradient(
        {x}, [](const auto& in) { return round(in[0]); },
        [](const auto& /*in*/, const Value& y, const Value& g) { return std::vector{g * (y + 1)}; });
    EXPECT_THAT(of_sum(rounded, x), are({1, 3}));
}

TEST_F(Gradient, ThatDoesNotExistIsAnErrorThatNamesTheNode) {
    const Value x = row({1, 2});
    EXPECT_THAT([&] { gradients(cast(argmax(x, 0), f32), {x}); },
                ThrowsMessage<InvalidArgument>(HasSubstr("node 'argmax' has no gradient")));
    EXPECT_THAT([&] { gradients(sum(x), {arange(graph, 2)}); },
                ThrowsMessage<InvalidArgument>(HasSubstr("from node 'arange', is i64")));
    EXPECT_THAT([&] { gradients(x, {x}); }, ThrowsMessage<InvalidArgument>(HasSubstr("the shape [2]")));
    EXPECT_THAT([&] { gradients({x}, {row({1})}, {x}); },
                ThrowsMessage<InvalidArgument>(HasSubstr("a seed is f32 [1]")));
}

TEST(FiniteDifferences, FindAWrongRule) {
    EXPECT_FALSE(matches_differences([](Sample& s) {
        s.output(custom_gradient(
            {s.input({9})}, [](const auto& in) { return exp(in[0]); },
            [](const auto& /*in*/, const Value& y, const Value& g) { return std::vector{g * y * 1.001}; }));
    }));
}

TEST(FiniteDifferences, MatchForEveryScalarFunction) {
    using Unary = Value (*)(const Value&);
    for (const Unary function : std::initializer_list<Unary>{abs, sqrt, exp, expm1, log, log1p, sin, cos, tan, asin,
                                                             acos, atan, sinh, cosh, tanh, asinh, atanh, erf}) {
        EXPECT_TRUE(matches_differences([&](Sample& s) { s.output(function(s.input({7}, {0.1, 0.9}))); }));
    }
    EXPECT_TRUE(matches_differences([](Sample& s) {
        const Value a = s.input({7}, {1.1, 3});
        const Value b = s.input({7}, {0.3, 2});
        s.outputs({acosh(a), a / b, fmod(a, b), pow(a, b), atan2(a, b), minimum(a, b), maximum(a, b), floor(a) - b,
                   mod(-a, b)});
    }));
}

TEST(FiniteDifferences, MatchThroughScatters) {
    for (const Combine how : {Combine::replace, Combine::add, Combine::mul, Combine::min, Combine::max}) {
        EXPECT_TRUE(matches_differences([&](Sample& s) {
            const Value indices = s.input(i32, {3, 4}, {-7, 6});
            const Value x = s.input({2, 5, 3});
            s.outputs({scatter(x, indices, s.input({2, 3, 4, 3}), 1, how), take(x, indices, 1), cummax(x, 1), sort(x)});
        }));
    }
}

TEST(FiniteDifferences, MatchThroughLoopsAndBranches) {
    for (const bool reverse : {false, true}) {
        EXPECT_TRUE(matches_differences([&](Sample& s) {
            const Value steps = s.open_input({"steps", 3}, {4, 3});
            const Value gain = s.input({3});
            const auto body = [&](const std::vector<Value>& carried, const std::vector<Value>& elements) {
                const Value next = tanh((carried[0] * gain) + elements[0]);
                return LoopResult{{next, carried[1] + 1}, {next * cast(carried[1], f64), gain}};
            };
            const LoopResult result = loop(steps.extent(0), {full_like(gain, 0.5), full(s.graph(), i32, {}, 1)}, body,
                                           {.sequences = {steps}, .reverse = reverse});
            s.outputs({result.carried[0], result.stacked[0]});
        }));
        EXPECT_TRUE(matches_differences([&](Sample& s) {
            const Value x = s.input({3}, {1.1, 1.5});
            const auto grow = [&](const std::vector<Value>& carried) { return LoopResult{{carried[0] * x}}; };
            const Value y = while_loop({x}, [](const auto& carried) { return sum(carried[0]) < 9; }, grow).carried[0];
            s.outputs(if_else(
                sum(x) > (reverse ? 0 : 9), [&] { return std::vector{y * x}; }, [&] { return std::vector{sin(y)}; }));
        }));
    }
}

TEST(FiniteDifferences, MatchWithNamedExtents) {
    for (const std::int64_t rows : {1, 5}) {
        EXPECT_TRUE(matches_differences([&](Sample& s) {
            const Value x = s.open_input({"n", 2, "h", "w"}, {2, 2, 5, 3});
            const Value y = x * s.open_input({"rows", 1}, {rows, 1});
            for (const PadMode mode : {PadMode::edge, PadMode::reflect, PadMode::symmetric, PadMode::wrap})
                s.output(pad(y, {1, 7}, {2, 4}, {.mode = mode}));
            s.output(max_pool(conv(y, s.input({3, 2, 3, 3}), {.strides = {2}, .padding = Padding::Same::upper}),
                              {.window = {2, 2}, .ceil_mode = true}));
            s.output(slice(y, 2, {.start = -1, .step = -2}));
        }));
    }
}

}  // namespace
}  // namespace ferrule::test
