#include "ferrule/ops/random.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "ferrule/ops.hpp"
#include "ferrule/program.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/evaluation.hpp"

namespace ferrule::test {
namespace {

class Philox : public Evaluation {};

/// The known answers that come with the authors' Random123.
TEST_F(Philox, GivesThePublishedBlocks) {
    EXPECT_THAT(elements(philox(row({0, 0, 0, 0, 0, 0}, u32), {4}).bits),
                are({0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8}));
    const Value state = row({0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344, 0xA4093822, 0x299F31D0}, u32);
    EXPECT_THAT(elements(philox(state, {4}).bits), are({0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1}));
}

TEST_F(Philox, CarriesThroughTheWholeCounter) {
    const PhiloxResult first = philox(row({0xFFFFFFFF, 0xFFFFFFFF, 7, 0, 5, 0}, u32), {5});
    EXPECT_THAT(elements(first.state), are({1, 0, 8, 0, 5, 0}));
    EXPECT_EQ(elements(first.bits)[4],
              elements(random_bits({full(graph, u64, {}, 5), full(graph, u64, {}, 8)}, {1}))[0]);
}

TEST_F(Philox, KeysAreNotForLoops) {
    const auto step = [&](const std::vector<Value>& sum, const std::vector<Value>&) {
        return LoopResult{{sum[0] + random_normal(next_random_key(graph), {1})}};
    };
    EXPECT_ERROR(Unsupported, "random numbers inside a loop", loop(3, {row({0})}, step));
}

class Distributions : public DeviceTest {
protected:
    static constexpr std::int64_t count = 20000;

    /// The numbers for the offsets 0 and 1.
    std::array<std::vector<double>, 2> draw(const std::function<Value(const RandomKey&)>& distribution) {
        Graph graph;
        graph.output("y", distribution({full(graph, u64, {}, 2024), graph.input("offset", i64, {})}));
        const Program program = compile(graph, device());
        const auto at = [&](std::int64_t offset) {
            return program({Tensor::from(std::vector{offset}, {})})[0].to_doubles();
        };
        return {at(0), at(1)};
    }

    /// Kolmogorov's test, which a true sample fails once in a thousand seeds, and the same for the correlation.
    static void expect_distribution(std::array<std::vector<double>, 2> draws, double (*cumulative)(double)) {
        double covariance = 0;
        for (std::int64_t i = 0; i < count; ++i)
            covariance += (cumulative(draws[0][i]) - 0.5) * (cumulative(draws[1][i]) - 0.5);
        EXPECT_LT(std::abs(covariance * 12 / count), 3.3 / std::sqrt(count));
        std::ranges::sort(draws[0]);
        double distance = 0;
        for (std::int64_t i = 0; i < count; ++i)
            distance = std::max(distance, std::abs(cumulative(draws[0][i]) - (static_cast<double>(i) / count)));
        EXPECT_LT(distance, 1.95 / std::sqrt(count));
    }
};

TEST_P(Distributions, Uniform) {
    for (const DType type : {f16, f64}) {
        const auto draws = draw([&](const RandomKey& key) { return random_uniform(key, {count}, type); });
        expect_distribution(draws, [](double x) { return x; });
        EXPECT_LT(std::ranges::max(draws[0]), 1);
    }
}

TEST_P(Distributions, Normal) {
    expect_distribution(draw([](const RandomKey& key) { return random_normal(key, {count}); }),
                        [](double x) { return std::erfc(-x / std::numbers::sqrt2) / 2; });
}

TEST_P(Distributions, Categorical) {
    const std::vector<float> shares{0, 0.1F, 0, 0.6F, 0.3F, 0};
    const std::vector<double> classes = draw([&](const RandomKey& key) {
        return random_categorical(key, log(key.seed.graph().constant(Tensor::from(shares))) + 200, count);
    })[0];
    for (int i = 0; i < std::ssize(shares); ++i) {
        EXPECT_NEAR(static_cast<double>(std::ranges::count(classes, i)) / count, shares[i],
                    4 * std::sqrt(shares[i] * (1 - shares[i]) / count));
    }
}

TEST_P(Distributions, EachCallAndEachKeyDrawAnew) {
    Graph graph;
    graph.output("a", random_uniform(next_random_key(graph, 7), {count}));
    graph.output("b", random_uniform(next_random_key(graph, 7), {count}));
    const Program program = compile(graph, device());
    const std::vector<Tensor> first = program();
    expect_distribution({first[0].to_doubles(), first[1].to_doubles()}, [](double x) { return x; });
    expect_distribution({program()[0].to_doubles(), first[0].to_doubles()}, [](double x) { return x; });
    EXPECT_EQ(program(State(program))[0].to_doubles(), first[0].to_doubles());
}

ON_EVERY_DEVICE(Distributions);

}  // namespace
}  // namespace ferrule::test
