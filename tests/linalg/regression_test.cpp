#include <cmath>
#include <fstream>
#include <random>

#include "ferrule/cancellation.hpp"
#include "linalg/harness.hpp"
#include "support/temporary_folder.hpp"

namespace ferrule::test {
namespace {

using Regressions = DeviceTest;
ON_EVERY_DEVICE(Regressions);

const Numbers textbook_x{10, 15, 20, 25, 30, 35};
const Numbers textbook_y{1003, 1005, 1010, 1008, 1014, 1022};

TEST_P(Regressions, FitALine) {
    // Sxx = 437.5, Sxy = 300 and Syy = 712/3.
    const double variance = ((712.0 / 3) - (300 * 300 / 437.5)) / 4;
    const Fit line = fit(tensor_of(f32, textbook_x, {6}), tensor_of(f64, textbook_y, {6}), device());
    EXPECT_THAT(line.terms, testing::ElementsAre("intercept", "x"));
    EXPECT_THAT(line.coefficients, close_to({20893.0 / 21, 24.0 / 35}, 1e-12));
    EXPECT_THAT(line.standard_errors,
                close_to({std::sqrt(variance * 3475 / 6 / 437.5), std::sqrt(variance / 437.5)}, 1e-12));
    EXPECT_NEAR(line.r_squared, 300 * 300 / 437.5 / (712.0 / 3), 1e-14);
    EXPECT_NEAR(line.residual_deviation, std::sqrt(variance), 1e-12);
    EXPECT_THAT(line.predict(Tensor::from(std::vector{0, 35})).to_doubles(),
                close_to({20893.0 / 21, 21397.0 / 21}, 1e-12));
}

TEST_P(Regressions, FitWithoutAnIntercept) {
    // The two are the columns of one matrix.
    const Tensor table = Tensor::from(Numbers{1, 2, 2, 3, 3, 7}, {3, 2});
    const Fit line = fit(table.slice(1, 0, 1), table.strided({3}, {2}, 1), device(), {.intercept = false});
    EXPECT_THAT(line.coefficients, close_to({29.0 / 14}, 1e-15));
    EXPECT_NEAR(line.r_squared, 29.0 * 29 / 14 / 62, 1e-15);
}

TEST_P(Regressions, KeepNineDigitsOfOffsetFloatsInOneRead) {
    // The points come in pairs, equally far above and below y = 2x + 3, and all are exact in f32.
    std::mt19937 random(1);
    std::vector<float> xs;
    std::vector<float> ys;
    for (int pair = 0; pair < 50'003; ++pair) {
        const float x = 10'000 + (static_cast<float>(random() % 1024) / 1024);
        const float noise = static_cast<float>(random() % 64) / 512;
        xs.insert(xs.end(), {x, x});
        ys.insert(ys.end(), {(2 * x) + 3 + noise, (2 * x) + 3 - noise});
    }
    const Tensor x = Tensor::from(xs).clone(device());
    const Tensor y = Tensor::from(ys).clone(device());
    const Regression regression(device());
    EXPECT_THAT(regression.fit(x, y).coefficients, close_to({3, 2}, 2e-9));

    const Statistics before = device().statistics();
    regression.fit(x, y);
    const Statistics after = device().statistics();
    EXPECT_EQ(after.launches - before.launches, 2) << "one for the centres, and one for the sums";
    EXPECT_EQ(after.plans_compiled, before.plans_compiled);
    EXPECT_LT(after.bytes_downloaded + after.bytes_uploaded - before.bytes_downloaded - before.bytes_uploaded, 100);
}

TEST_P(Regressions, FitAPolynomialFromSortedBlocks) {
    // 1 + x + ... + x^6, plus the weights of a seventh difference, which no such polynomial explains.
    const Numbers difference{1, -7, 21, -35, 35, -21, 7, -1};
    const Tensor x = Tensor::from(tabulated(24, 1, [](int i, int) { return i + 1; }));
    const Tensor y = Tensor::from(
        tabulated(24, 1, [&](int i, int) { return (i == 0 ? 7 : (std::pow(i + 1, 7) - 1) / i) + difference[i % 8]; }));
    // The first block has fewer rows than there are terms.
    const Fit curve = Regression(device(), {.degree = 6, .x_names = {"t"}}).fit([&](const RowSink& sink) {
        sink(x.slice(0, 0, 0), y.slice(0, 0, 0));
        for (int begin = 0; begin < 24; begin += 4) sink(x.slice(0, begin, begin + 4), y.slice(0, begin, begin + 4));
    });
    EXPECT_EQ(curve.terms.back(), "t^6");
    EXPECT_EQ(curve.rows, 24);
    EXPECT_THAT(curve.coefficients, close_to(Numbers(7, 1), 1e-6));
    EXPECT_NEAR(curve.deviance, 3 * 3432, 1e-3);
}

TEST_P(Regressions, FitManyPredictorsExactly) {
    const auto element = [](int i, int j) { return ((i * i * (j + 1)) + (j * j * i) + (i / (j + 2))) % 19; };
    const Numbers y = tabulated(40, 1, [&](int i, int) {
        double total = -5;
        for (int j = 0; j < 6; ++j) total += (j + 1) * element(i, j);
        return total;
    });
    const Fit plane = fit(tensor_of(f32, tabulated(40, 6, element), {40, 6}), tensor_of(f32, y, {40}), device());
    EXPECT_THAT(plane.coefficients, close_to({-5, 1, 2, 3, 4, 5, 6}, 1e-12));
    EXPECT_EQ(plane.r_squared, 1);
}

TEST_P(Regressions, NameColumnsThatDependOnOthers) {
    const Regression regression(device(), {.x_names = {"a", "b", "c"}});
    const auto with_third = [&](const std::function<double(double, double)>& third) {
        const auto element = [&](int i, int j) {
            const Numbers row{100 + (0.1 * i), std::sin(i)};
            return j < 2 ? row[j] : third(row[0], row[1]);
        };
        return regression.fit(Tensor::from(tabulated(6, 3, element), {6, 3}), Tensor::from(textbook_y));
    };
    EXPECT_ERROR(InvalidArgument, "'a' and 'c' are equal", with_third([](double a, double) { return a; }));
    EXPECT_ERROR(InvalidArgument, "'c' follows linearly from 'b',", with_third([](double, double b) { return b + 1; }));
    EXPECT_ERROR(InvalidArgument, "from 'a', 'b'", with_third([](double a, double b) { return (a / 3) - b; }));
    EXPECT_ERROR(InvalidArgument, "'c' is the same in every row", with_third([](double, double) { return 0.1; }));
    EXPECT_ERROR(InvalidArgument, "NaN", with_third([](double, double b) { return std::sqrt(b); }));
    EXPECT_EQ(with_third([](double a, double b) { return a + (1e-7 * b * b); }).rows, 6);
}

TEST_P(Regressions, FitLogOdds) {
    // One of 4 says yes at x = 10, and three of 4 at x = 11.
    const Regression regression(device(), {.logistic = true});
    const Tensor x = Tensor::from(Numbers{10, 10, 10, 10, 11, 11, 11, 11});
    const Fit odds = regression.fit(x, Tensor::from(Numbers{0, 1, 0, 0, 1, 1, 0, 1}));
    const double log3 = std::log(3);
    EXPECT_THAT(odds.coefficients, close_to({-21 * log3, 2 * log3}, 1e-12));
    EXPECT_THAT(odds.standard_errors, close_to({std::sqrt(221 * 4.0 / 3), std::sqrt(8.0 / 3)}, 1e-7));
    EXPECT_NEAR(odds.deviance, 4 * ((4 * std::log(4)) - (3 * log3)), 1e-12);
    EXPECT_NEAR(odds.r_squared, 1 - (odds.deviance / (16 * std::log(2))), 1e-12);
    EXPECT_THAT(odds.predict(x.slice(0, 3, 5)).to_doubles(), close_to({0.25, 0.75}, 1e-12));

    const auto with_outcomes = [&](const Numbers& y) { return regression.fit(x, Tensor::from(y)); };
    EXPECT_ERROR(InvalidArgument, "separate", with_outcomes({0, 0, 0, 0, 1, 1, 1, 1}));
    EXPECT_ERROR(InvalidArgument, "separate", with_outcomes({0, 1, 0, 0, 1, 1, 1, 1}));
    EXPECT_ERROR(InvalidArgument, "but 1 are neither", with_outcomes({0, 1, 0, 0, 1, 2, 0, 1}));
    EXPECT_ERROR(InvalidArgument, "all outcomes are 1", with_outcomes(Numbers(8, 1)));
}

TEST(RegressionEdges, HaveMessagesOrNaN) {
    const Device cpu = open_uncached("cpu");
    const Tensor two = Tensor::from(Numbers{1, 2});
    EXPECT_THAT(fit(two, two, cpu).standard_errors, close_to({NAN, NAN}));
    const Fit flat = fit(Tensor::from(textbook_x), Tensor::from(Numbers(6, 0.1)), cpu);
    EXPECT_THAT(flat.coefficients, close_to({0.1, 0}, 1e-16));
    EXPECT_TRUE(std::isnan(flat.r_squared));

    EXPECT_ERROR(InvalidArgument, "3 coefficients need as many rows", fit(two, two, cpu, {.degree = 2}));
    EXPECT_ERROR(InvalidArgument, "'x^2' follows linearly from 'x'",
                 fit(Tensor::from(Numbers{1, 3, 1, 3, 3, 3}), Tensor::from(textbook_y), cpu, {.degree = 2}));
    EXPECT_ERROR(InvalidArgument, "degree", fit(two, two, cpu, {.degree = 0}));
    EXPECT_ERROR(InvalidArgument, "exactly one outcome", fit(two, Tensor::from(textbook_y), cpu));
    EXPECT_ERROR(InvalidArgument, "no row", fit(two.slice(0, 0, 0), two.slice(0, 0, 0), cpu));
    EXPECT_ERROR(InvalidArgument, "2 names for 1", fit(two, two, cpu, {.x_names = {"a", "b"}}));
    EXPECT_ERROR(InvalidArgument, "has 1 predictors", flat.predict(two.reshape({1, 2})));
}

TEST(RegressionEdges, AFitThatCompilesNothingCanBeCancelled) {
    const Regression regression(open_uncached("cpu"));
    const auto line = [&] { return regression.fit(Tensor::from(textbook_x), Tensor::from(textbook_y)); };
    EXPECT_NEAR(line().coefficients[1], 24.0 / 35, 1e-12);
    const std::atomic<bool> wanted = true;
    const Cancellation scope(wanted);
    EXPECT_THROW(line(), Cancelled);
}

TEST(RegressionEdges, APlotRefusesAnInfinitePredictor) {
    // Its probability is finite.
    const Fit odds = fit(Tensor::from(Numbers{0, 0, 0, 1, 1, 1}), Tensor::from(Numbers{0, 0, 1, 0, 1, 1}),
                         open_uncached("cpu"), {.logistic = true});
    const TemporaryFolder folder;
    EXPECT_ERROR(
        InvalidArgument, "infinity",
        save_plot(folder.path() / "p.svg", odds, Tensor::from(Numbers{0, INFINITY}), Tensor::from(Numbers{0, 1})));
}

TEST(RegressionEdges, ATableIsReadFromItsStartEachTime) {
    const TemporaryFolder folder;
    std::ofstream(folder.path() / "t.csv") << "Dose;Effect\n0;1\n;9\n0,5;2\n2;5\n";
    TableReader table(folder.path() / "t.csv", {.y = "effect"});
    for (int time = 0; time < 2; ++time) {
        const Fit line = fit(table, open_uncached("cpu"));
        EXPECT_THAT(line.terms, testing::ElementsAre("intercept", "Dose"));
        EXPECT_THAT(line.coefficients, close_to({1, 2}, 1e-15));
        EXPECT_EQ(table.rows_left_out(), 1);
    }
}

}  // namespace
}  // namespace ferrule::test
