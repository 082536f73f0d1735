#include "compiler/random_graph.hpp"

#include <array>
#include <cmath>

#include "base/system.hpp"
#include "ferrule/ops.hpp"
#include "support/devices.hpp"
#include "support/evaluation.hpp"
#include "support/guarded_run.hpp"

namespace ferrule::test {
namespace {

testing::AssertionResult agree(const HostArray& found, const HostArray& wanted, Precision precision) {
    if (found.shape() != wanted.shape())
        return testing::AssertionFailure() << "the shape is " << to_string(found.shape());
    const double rounding = wanted.dtype() == f16 || precision == Precision::f16 ? 1e-2 : 5e-5;
    const double tolerance = is_float(wanted.dtype()) ? rounding : 0;
    const std::vector<double> a = reference::to_lanes<double>(found);
    const std::vector<double> b = reference::to_lanes<double>(wanted);
    for (std::size_t i = 0; i < a.size(); ++i) {
        if (std::abs(a[i] - b[i]) <= tolerance * (1 + std::abs(b[i]))) continue;
        return testing::AssertionFailure() << "element " << i << " is " << a[i] << ", not " << b[i];
    }
    return testing::AssertionSuccess();
}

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

std::uint64_t setting(const char* name, std::uint64_t otherwise) {
    const std::optional<std::string> text = environment_variable(name);
    return text ? std::stoull(*text) : otherwise;
}

/// Each provider takes its turn, so that the cost model hides none, and every fifth graph may be narrowed.
CompileOptions options_for(std::uint64_t seed, const DeviceInfo& device) {
    CompileOptions options{.precision = seed % 5 == 0 ? Precision::f16 : Precision::graph, .reproducible = true};
    const std::size_t turn = seed % (device.providers.size() + 1);
    const bool has_turn = turn < device.providers.size() && device.providers[turn].usable;
    options.preferred_providers = {has_turn ? device.providers[turn].name : "generated"};
    return options;
}

using RandomGraphs = DeviceTest;

// FERRULE_FIRST_SEED and FERRULE_SEED_COUNT choose other graphs, for a longer search or to repeat one failure.
TEST_P(RandomGraphs, MatchReference) {
    const std::uint64_t first = setting("FERRULE_FIRST_SEED", 0);
    const std::uint64_t count = setting("FERRULE_SEED_COUNT", device().id() == "cpu" ? 600 : 36);
    for (std::uint64_t seed = first; seed < first + count; ++seed) {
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
