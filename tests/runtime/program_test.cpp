#include <future>

#include "runtime/programs.hpp"

namespace ferrule::test {
namespace {

using testing::ElementsAre;

/// Gives `factor * x` for an x of 16 columns, by way of two products and so of the arena.
Program scaler(const Device& device, float factor) {
    Graph graph;
    const Value identity = eye(graph, f32, 16, 16);
    graph.output("y", matmul(matmul(graph.input("x", f32, {"n", 16}), identity), identity * factor));
    return compile(graph, device, {.reproducible = true});
}

using Programs = DeviceTest;

TEST_P(Programs, EachObjectKeepsAliveWhatItNeeds) {
    const Tensor x = counting({4, 16});
    std::optional<Program> program = scaler(open_uncached(GetParam().id), 3);
    const Tensor y = (*program)(x)[0];
    std::optional<Plan> plan = program->plan({{"x", x.shape()}});
    program.reset();
    EXPECT_THAT(plan->time({x}, 2), testing::SizeIs(2));
    plan.reset();
    EXPECT_EQ(y.to_doubles(), times(3, x));
}

TEST_P(Programs, APlanMayBeTheLastOwnerOfItsDeviceWhenItIsReplaced) {
    const auto make = [](std::int64_t rows) {
        return scaler(open_uncached(GetParam().id), 3).plan({{"x", {rows, 16}}});
    };
    Plan plan = make(4);
    plan.time({counting({4, 16})}, 1);
    plan = make(5);
    EXPECT_THAT(plan.output_shapes(), ElementsAre(Shape{5, 16}));
}

TEST_P(Programs, AProgramIsTheGraphAsItWas) {
    Graph graph;
    const Value x = graph.input("x", f32, {"n"});
    graph.output("y", x + 1);
    const Program program = compile(graph, device());
    graph.output("z", x + graph.input("w", f32, {"n"}));
    const std::vector<Tensor> results = program(counting({2}));
    ASSERT_EQ(results.size(), 1);
    EXPECT_THAT(results[0].to_doubles(), ElementsAre(1, 2));
}

TEST_P(Programs, EightThreadsShareTwoProgramsAndOneInput) {
    const std::vector programs{scaler(device(), 2), scaler(device(), 3)};
    const Tensor shared = counting({300, 16});
    const auto work = [&](int thread) {
        for (int round = 0; round < 12; ++round) {
            const int which = (thread + round) % 2;
            const Tensor x = round % 3 == 0 ? shared : Tensor::from(std::vector<float>(64, thread + round), {4, 16});
            EXPECT_TRUE(programs[which](x)[0].to_doubles() == times(2 + which, x)) << thread << " " << round;
        }
    };
    std::vector<std::future<void>> threads;
    for (int thread = 0; thread < 8; ++thread) threads.push_back(std::async(std::launch::async, work, thread));
    for (std::future<void>& thread : threads) thread.get();
    const Statistics totals = device().statistics();
    EXPECT_EQ(totals.plans_compiled, 4);
    EXPECT_EQ(totals.launches, 8 * 12);
    EXPECT_EQ(totals.bytes_uploaded, (shared.size() + (8 * 8 * 64)) * sizeof(float));
}

TEST_P(Programs, ThePlanCacheDropsWhatWasUsedLongestAgo) {
    const Program program = doubler(device());
    const auto compiles = [&](std::int64_t size) {
        const std::uint64_t before = device().statistics().plans_compiled;
        program.plan({{"x", {size}}});
        return device().statistics().plans_compiled > before;
    };
    const Plan held = program.plan({{"x", {1}}});
    EXPECT_TRUE(compiles(0));
    for (std::int64_t size = 2; size < 34; ++size) {
        EXPECT_TRUE(compiles(size));
        EXPECT_FALSE(compiles(0));
    }
    EXPECT_FALSE(compiles(33));
    EXPECT_TRUE(compiles(1));
    EXPECT_THAT(held.time_steps({counting({1})}, 1), testing::SizeIs(1));
}

TEST_P(Programs, InputsThatDoNotFitAreNamed) {
    Graph graph;
    const Value a = graph.input("a", f32, {"n", 3});
    graph.output("y", a + graph.input("b", f32, {"n", 1}));
    const Program program = compile(graph, device());
    const Tensor left = counting({2, 3});
    EXPECT_ERROR(InvalidArgument, "takes 2 inputs ('a', 'b'), but 1 were given", program(left));
    EXPECT_ERROR(InvalidArgument, "input 'b' holds i32, but the graph needs f32",
                 program(left, Tensor::zeros(i32, {2, 1})));
    EXPECT_ERROR(InvalidArgument, "input 'b' has the shape [2], but the graph needs [n, 1]",
                 program(left, counting({2})));
    EXPECT_ERROR(InvalidArgument, "input 'b' has the shape [4, 1], but the graph needs [n, 1] with n = 2",
                 program(left, counting({4, 1})));
    EXPECT_ERROR(InvalidArgument, "has no input 'c'", program.plan({{"c", {1}}}));
    EXPECT_ERROR(InvalidArgument, "input 'b' has the open shape [n, 1]", program.plan({{"a", {2, 3}}}));
    EXPECT_ERROR(InvalidArgument, "must be contiguous and have the plan's shapes",
                 program.plan({{"a", {2, 3}}, {"b", {2, 1}}}).time({left, left}, 1));
    EXPECT_THAT(program(left, counting({2, 1}))[0].to_doubles(), ElementsAre(0, 1, 2, 4, 5, 6));
}

TEST_P(Programs, ProvidersThatAreMisspeltOrAbsentAreNamed) {
    Graph graph;
    EXPECT_ERROR(InvalidArgument, "has no output", compile(graph, device()));
    graph.output("y", graph.input("x", f32, {"n"}));
    const std::string misspelt = "has no provider 'ferule'; it has ferrule";
    EXPECT_ERROR(InvalidArgument, misspelt, compile(graph, device(), {.preferred_providers = {"ferule"}}));
    EXPECT_ERROR(InvalidArgument, misspelt, compile(graph, device(), {.disabled_providers = {"ferule"}}));
    EXPECT_ERROR(InvalidArgument, "'ferrule' is both preferred and disabled",
                 compile(graph, device(), {.preferred_providers = {"ferrule"}, .disabled_providers = {"ferrule"}}));
    for (const ProviderInfo& provider : GetParam().providers) {
        if (provider.usable) continue;
        EXPECT_ERROR(DeviceError, provider.detail, compile(graph, device(), {.preferred_providers = {provider.name}}));
    }
}

ON_EVERY_DEVICE(Programs);

TEST(DeviceNames, ThoseThatAreMisspeltOrAbsentAreExplained) {
    EXPECT_ERROR(InvalidArgument, "unknown device 'gpu'; choose auto, cpu, cuda[:N] or vulkan[:N]",
                 Device::open("gpu"));
    for (const char* id : {"cuda:", "cuda:x", "cuda:-1", "vulkan:0 "}) {
        EXPECT_ERROR(InvalidArgument, "needs a number after the colon", Device::open(id));
    }
    for (const std::string id : {"cpu:1", "cuda:999", "vulkan:999"}) {
        EXPECT_ERROR(DeviceError, "the device '" + id + "' is not available: ", Device::open(id));
    }
    EXPECT_ERROR(InvalidArgument, "threads is negative", Device::open("cpu", {.threads = -1}));
    for (const DeviceInfo& info : listed_devices()) {
        if (!info.usable) {
            EXPECT_ERROR(DeviceError, info.detail, Device::open(info.id));
        }
    }
}

}  // namespace
}  // namespace ferrule::test
