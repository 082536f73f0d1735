#include "ferrule/extent.hpp"

#include <limits>
#include <random>

#include "base/math.hpp"
#include "support/errors.hpp"

namespace ferrule {
namespace {

const Extent n = "n";
const Extent m = "m";

TEST(Extent, HasANormalForm) {
    EXPECT_EQ(2 * (n + 1), (2 * n) + 2);
    EXPECT_EQ((n + m) * (n - m), (n * n) - (m * m));
    EXPECT_EQ((n + 3 - n).number(), 3);
    EXPECT_EQ(((4 * n * m) / (2 * m)), 2 * n);
    EXPECT_EQ(Extent::max(n + 1, n), n + 1);
    EXPECT_NE(n / 2 * 2, n);
}

TEST(Extent, IsANameOnlyByItself) {
    EXPECT_EQ((n + 0).name(), "n");
    EXPECT_EQ((n * 2).name(), std::nullopt);
    EXPECT_EQ(n.number(), std::nullopt);
    EXPECT_EQ(to_string(Extents{(2 * n) + 1, 3}), "[2*n + 1, 3]");
}

TEST(Extent, BroadcastsAtTheCall) {
    EXPECT_EQ(Extent::broadcast(1, n), n);
    EXPECT_EQ(Extent::broadcast(n, 5), 5);
    EXPECT_EQ(Extent::broadcast(n, m).evaluate({{"n", 1}, {"m", 0}}), 0);
    EXPECT_EQ(Extent::broadcast(n, m).evaluate({{"n", 4}, {"m", 1}}), 4);
}

TEST(Extent, AgreesWithPlainArithmetic) {
    std::mt19937 generator(1);
    for (int trial = 0; trial < 200; ++trial) {
        std::vector<std::pair<Extent, std::int64_t>> terms{{n, 7}, {m, 4}, {2, 2}, {-3, -3}};
        for (int step = 0; step < 4; ++step) {
            const auto [a, x] = terms[generator() % terms.size()];
            const auto [b, y] = terms[generator() % terms.size()];
            terms.insert(terms.end(),
                         {{a + b, x + y}, {a - b, x - y}, {a * b, x * y}, {Extent::min(a, b), std::min(x, y)}});
            if (y != 0) terms.emplace_back(a / b, floor_div(x, y));
        }
        for (const auto& [extent, number] : terms)
            ASSERT_EQ(extent.evaluate({{"n", 7}, {"m", 4}}), number) << to_string(extent);
    }
}

TEST(Extent, RefusesWhatHasNoValue) {
    EXPECT_ERROR(InvalidArgument, "'m'", (n + m).evaluate({{"n", 1}}));
    EXPECT_ERROR(InvalidArgument, "divided by 0", (n / m).evaluate({{"n", 1}, {"m", 0}}));
    EXPECT_ERROR(InvalidArgument, "too large", (n * n).evaluate({{"n", std::int64_t{1} << 40}}));
    EXPECT_ERROR(InvalidArgument, "too large", Extent(std::int64_t{1} << 62) * 2);
    EXPECT_ERROR(InvalidArgument, "too large", Extent(std::numeric_limits<std::int64_t>::min()) / -1);
    EXPECT_ERROR(InvalidArgument, "too large", (n * std::numeric_limits<std::int64_t>::min()) / (n * -1));
    EXPECT_ERROR(InvalidArgument, "too large",
                 (n / m).evaluate({{"n", std::numeric_limits<std::int64_t>::min()}, {"m", -1}}));
    EXPECT_ERROR(InvalidArgument, "empty", Extent(""));
}

TEST(Extent, RefusesAFormulaThatOutgrowsItsLimits) {
    const auto repeat = [](int times, Extent extent, const auto& step) {
        while (times-- > 0) extent = step(extent);
        return extent;
    };
    EXPECT_ERROR(Unsupported, "65536 factors", repeat(40, n, [](const Extent& x) { return x * x; }));
    const auto deeper = [](const Extent& x) { return Extent::max(x, m); };
    EXPECT_EQ(repeat(4000, n, deeper).evaluate({{"n", 1}, {"m", 2}}), 2);
    EXPECT_ERROR(Unsupported, "4096 levels", repeat(100'000, n, deeper));
}

}  // namespace
}  // namespace ferrule
