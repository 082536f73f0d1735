#include "compiler/random_graph.hpp"

#include <array>

#include "ferrule/ops.hpp"
#include "support/devices.hpp"
#include "support/evaluation.hpp"
#include "support/guarded_run.hpp"
#include "support/seeded.hpp"

namespace ferrule::test {
namespace {

void check(const RandomGraph& sample, const Device& device, const CompileOptions& options) {
    const std::vector<HostArray> wanted = evaluate(sample.graph, sample.inputs);
    std::vector<HostArray> found;
    ASSERT_NO_THROW(found = run_guarded(sample.graph, device, options, sample.inputs));
    ASSERT_EQ(found.size(), wanted.size());
    for (std::size_t i = 0; i < wanted.size(); ++i) {
        ASSERT_TRUE(agree(found[i], wanted[i], options.precision)) << "in output " << i << " of\n"
                                                                   << to_string(sample.graph);
    }
}

using RandomGraphs = DeviceTest;

TEST_P(RandomGraphs, MatchReference) {
    for (const std::uint64_t seed : seeds(device().id() == "cpu" ? 600 : 36)) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        EXPECT_NO_THROW(check(random_graph(seed), device(), options_for(seed, GetParam())));
    }
}

ON_EVERY_DEVICE(RandomGraphs);

/// Graphs that would overflow the stack, a kernel's arguments or the compiler's patience if they became one kernel.
class LargeGraphs : public DeviceTest {
protected:
    Value input() {
        const auto number = static_cast<double>(sample_.inputs.size());
        sample_.inputs.push_back(array_of({number / 700, -0.5, 0.25}, {3}));
        return sample_.graph.input(std::to_string(number), f32, {3});
    }
    void expect_right(const Value& result) {
        sample_.graph.output("y", result);
        check(sample_, device(), {.reproducible = true});
    }

private:
    RandomGraph sample_;
};

TEST_P(LargeGraphs, AConcatOfManyInputs) {
    std::vector<Value> parts;
    while (parts.size() < 700) parts.push_back(input());
    expect_right(concat(parts, 0));
}

TEST_P(LargeGraphs, ASumOfManyInputs) {
    Value total = input();
    for (int i = 0; i < 700; ++i) total = total + input();
    expect_right(total);
}

TEST_P(LargeGraphs, ALongChainThatReadsEachLinkTwice) {
    Value x = input();
    for (int i = 0; i < 2000; ++i) x = (x + flip(x, 0)) * 0.5;
    expect_right(x);
}

TEST_P(LargeGraphs, ALongChainOfViewsThatDoNotSimplify) {
    Value x = tile(input(), {10});
    for (int i = 0; i < 40; ++i) {
        x = pad(flatten(transpose(reshape(x, {i % 2 == 0 ? 5 : 3, -1}))), {1}, {-1}, {PadMode::reflect});
    }
    expect_right(x);
}

TEST_P(LargeGraphs, ALongChainOfShufflesAfterAScan) {
    Value x = cumsum(tile(input(), {70}), 0) * 0.01;
    for (int i = 0; i < 40; ++i) x = flatten(transpose(reshape(x, {std::array{5, 3, 7}[i % 3], -1})));
    expect_right(x);
}

ON_EVERY_DEVICE(LargeGraphs);

}  // namespace
}  // namespace ferrule::test
