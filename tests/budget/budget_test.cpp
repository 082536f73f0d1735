#include <cmath>
#include <set>

#include "budget/local_network.hpp"
#include "ferrule/autodiff.hpp"
#include "ferrule/nn.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/program.hpp"
#include "interop/application.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/evaluation.hpp"
#include "support/guarded_run.hpp"
#include "support/seeded.hpp"

namespace ferrule::test {
namespace {

CompileOptions within(std::uint64_t budget, CompileOptions options = {.reproducible = true}) {
    options.memory_budget = budget;
    return options;
}

/// The most tiles that any step of a plan runs in.
int count_tiles(const Plan& plan) {
    int most = 1;
    for (const StepInfo& step : plan.steps()) {
        if (step.summary.find("(tile ") != std::string::npos)
            most = std::max(most, std::stoi(step.summary.substr(step.summary.rfind(' '))));
    }
    return most;
}

class Budgets : public DeviceTest {
protected:
    Plan plan(const Graph& graph, const CompileOptions& options) { return compile(graph, device(), options).plan(); }
    std::uint64_t unlimited_bytes(const Graph& graph) { return plan(graph, within(0)).temporary_bytes(); }

    std::uint64_t smallest_budget(const Graph& graph, const CompileOptions& options) {
        try {
            plan(graph, within(1, options));
            return 1;
        } catch (const OverBudget& error) {
            return error.smallest_budget();
        }
    }

    /// Against the CPU's result without a budget.
    void expect_right(const RandomGraph& network, const CompileOptions& options) {
        const std::vector<HostArray> wanted = run_guarded(network.graph, host_, within(0), network.inputs);
        const std::vector<HostArray> found = run_guarded(network.graph, device(), options, network.inputs);
        for (std::size_t i = 0; i < wanted.size(); ++i)
            EXPECT_TRUE(agree(found.at(i), wanted[i], options.precision)) << "in output " << i;
    }

    /// Gives the plan that has this share of what it would take without a budget.
    Plan expect_right_in(double share, Precision precision = Precision::graph) {
        const Graph& graph = net.network().graph;
        CompileOptions options{.precision = precision, .reproducible = true};
        options.memory_budget = std::llround(share * static_cast<double>(plan(graph, options).temporary_bytes()));
        expect_right(net.network(), options);
        return plan(graph, options);
    }

    void add_upscaler(std::int64_t height, std::int64_t width) {
        const Value x = net.input({1, 3, height, width});
        Value y = x;
        for (int i = 0; i < 4; ++i) y = tanh(net.layer(y, 16));
        net.output(depth_to_space(net.layer(y, 12), 2) + repeat(x, {1, 1, 2, 2}));
    }

    NetworkBuilder net;

private:
    Device host_ = open_uncached("cpu");
};

/// Tests of the search, for which a software GPU would take long to compile all the kernels.
using Searches = Budgets;

TEST_P(Budgets, KeepTheResultsOfRandomNetworks) {
    int tiled = 0;
    const std::vector<std::uint64_t> all = seeds(device().id() == "cpu" ? 6 : 2);
    for (const std::uint64_t seed : all) {
        SCOPED_TRACE("seed " + std::to_string(seed));
        const RandomGraph network = local_network(seed);
        const CompileOptions options = options_for(seed, GetParam());
        const auto whole = static_cast<double>(plan(network.graph, options).temporary_bytes());
        CompileOptions tight = within(std::llround(whole / static_cast<double>(2 + (seed % 7))) + 1, options);
        const auto count_if_tiled = [&] { tiled += count_tiles(plan(network.graph, tight)) > 1 ? 1 : 0; };
        try {
            count_if_tiled();
        } catch (const OverBudget& error) {
            EXPECT_GT(error.smallest_budget(), tight.memory_budget);
            tight.memory_budget = error.smallest_budget();
            count_if_tiled();
        }
        expect_right(network, tight);
    }
    EXPECT_GE(2 * tiled, std::ssize(all) - 1);
}

TEST_P(Budgets, CutAnUpscalerIntoTilesThatShareTheirKernels) {
    add_upscaler(61, 83);
    const Plan tiled = expect_right_in(0.2, Precision::f16);
    const Plan whole = plan(net.network().graph, {.precision = Precision::f16, .reproducible = true});
    EXPECT_GE(count_tiles(tiled), 6);
    EXPECT_EQ(tiled.output_shapes(), whole.output_shapes());
    std::set<std::string> layers;
    for (const StepInfo& step : tiled.steps()) layers.insert(step.summary.substr(0, step.summary.find("(tile")));
    EXPECT_LE(layers.size(), whole.steps().size());
}

TEST_P(Budgets, KeepATensorBetweenPhasesInF16OnlyForALaterProduct) {
    if (device().id() == "cpu") GTEST_SKIP() << "the CPU stores f32";
    constexpr std::uint64_t wide_bytes = sizeof(float) * 16 * 64 * 64;
    const Value wide = net.layer(tanh(net.layer(net.input({1, 3, 64, 64}), 32)), 16);
    const Value centred = wide - mean(wide, {2, 3}, {.keep_dims = true});
    net.output(max(centred, {1}));
    const Graph& graph = net.network().graph;
    const CompileOptions halves{.precision = Precision::f16, .reproducible = true};
    EXPECT_GE(smallest_budget(graph, halves), wide_bytes);
    net.output(net.layer(tanh(centred), 3));
    EXPECT_LT(smallest_budget(graph, halves), wide_bytes);
}

TEST_P(Searches, CutAUNet) {
    std::vector<Value> skips{net.input({1, 4, 96, 120})};
    Value y = tanh(net.layer(skips[0], 16));
    for (int level = 0; level < 2; ++level) y = skips.emplace_back(max_pool(tanh(net.layer(y, 16)), {{2, 2}}));
    y = tanh(net.layer(y, 16));
    for (int level = 1; level >= 0; --level)
        y = tanh(net.layer(concat({repeat(y, {1, 1, 2, 2}), skips[level]}, 1), 16));
    net.output(net.layer(y, 3));
    EXPECT_GE(count_tiles(expect_right_in(0.3)), 4);
}

TEST_P(Searches, CutOnlyTheShallowLayersOfAClassifier) {
    Value y = net.input({1, 3, 96, 96});
    for (int level = 0; level < 5; ++level) y = average_pool(tanh(net.layer(tanh(net.layer(y, 16)), 16)), {{2, 2}});
    net.output(matmul(mean(y, {2, 3}), net.filter({16, 5})));
    EXPECT_GE(count_tiles(expect_right_in(0.35)), 3);
}

TEST_P(Budgets, CutTheQueriesOfAttention) {
    const Value x = net.input({300, 8});
    const Value scores = matmul(matmul(x, net.filter({8, 8})), transpose(matmul(x, net.filter({8, 8}))));
    // The wide layer needs tiles even where attention stores no scores.
    const Value mixed = matmul(softmax(scores), x) + x;
    net.output(matmul(tanh(matmul(mixed, net.filter({8, 300}))), net.filter({300, 8})));
    EXPECT_GE(count_tiles(expect_right_in(0.2)), 5);
}

TEST_P(Searches, CutNetworksThatShareNoAxis) {
    for (const std::int64_t side : {50, 43})
        net.output(net.layer(tanh(net.layer(net.input({1, 2, side, side}), 16)), 2));
    EXPECT_GE(count_tiles(expect_right_in(0.3)), 4);
}

TEST_P(Budgets, RunAllThreePassesOfAConvolutionAnImageAtATime) {
    constexpr std::int64_t images = 7;
    const Value x = tanh(net.layer(net.input({images, 3, 13, 15}), 8));
    const Value weights = net.input({16, 8, 3, 3}, 0.2);
    const Value y = tanh(conv(x, weights, {.strides = {2, 1}, .padding = 1}));
    const Value loss = sum(y * net.input({images, 16, 7, 15}, 0.05));
    net.output(y);
    for (const Value& gradient : gradients(loss, {x, weights})) net.output(gradient);

    const Graph& graph = net.network().graph;
    std::uint64_t budget = unlimited_bytes(graph) / 2;
    for (Plan last = plan(graph, within(budget)); count_tiles(last) < images; last = plan(graph, within(budget)))
        budget = last.temporary_bytes() - 1;
    EXPECT_EQ(count_tiles(plan(graph, within(budget))), images);
    const std::vector<HostArray> wanted = evaluate(graph, net.network().inputs);
    const std::vector<HostArray> found = run_guarded(graph, device(), within(budget), net.network().inputs);
    for (std::size_t i = 0; i < wanted.size(); ++i) EXPECT_TRUE(agree(found.at(i), wanted[i], Precision::graph)) << i;
}

TEST_P(Searches, TrainToTheSameWeights) {
    const nn::Dataset data(noise({10, 1, 16, 16}, 1), Tensor::from(std::vector{0, 1, 2, 0, 1, 2, 0, 1, 2, 0}));
    const auto train = [&](std::uint64_t budget, bool normalizes) {
        std::vector<nn::Module> layers{nn::Conv(1, 16, {3, 3}, {.padding = 1}), relu, nn::Dropout(0.25),
                                       nn::MaxPool({.window = {4, 4}}), nn::Linear(256, 3)};
        if (normalizes) layers.insert(layers.begin() + 1, nn::BatchNorm(16));
        const nn::Sequential model(layers);
        model.initialize(1);
        nn::Trainer(model, nn::cross_entropy_loss(), nn::sgd(0.1), data.ports(), device(), {.compile = within(budget)})
            .fit(data, {.epochs = 2, .batch_size = 10});
        return model.parameter("0.weight").values().to_doubles();
    };
    constexpr std::uint64_t less_than_one_activation = 150'000;
    EXPECT_THAT(train(less_than_one_activation, false), are(train(0, false), 1e-5));
    EXPECT_ERROR(OverBudget, "smallest budget", train(less_than_one_activation, true));
}

TEST_P(Searches, NameWhatLooksAtTheWholeImageAndTheBudgetThatWouldDo) {
    net.output(net.layer(instance_norm(net.layer(net.input({1, 3, 40, 40}), 16)), 3));
    const Graph& graph = net.network().graph;
    EXPECT_ERROR(OverBudget, "node 'instance_norm' looks at all of f32 [1, 16, 40, 40]", plan(graph, within(50'000)));
    const std::uint64_t least = smallest_budget(graph, within(0));
    EXPECT_GE(least, 16 * 40 * 40 * sizeof(float));
    EXPECT_ERROR(OverBudget, "would is " + std::to_string(least), plan(graph, within(least - 1)));
    expect_right(net.network(), within(least));
}

TEST_P(Searches, SplitTheBatchAcrossAnInstanceNorm) {
    net.output(net.layer(instance_norm(net.layer(net.input({4, 3, 20, 20}), 16)), 3));
    EXPECT_EQ(count_tiles(expect_right_in(0.3)), 4);
}

TEST_P(Searches, MeetTheSmallestBudget) {
    add_upscaler(20, 24);
    const std::uint64_t least = smallest_budget(net.network().graph, within(0));
    EXPECT_LT(least, unlimited_bytes(net.network().graph) / 2);
    expect_right(net.network(), within(least));
}

TEST_P(Searches, LeaveAPlanThatFitsWhole) {
    add_upscaler(20, 24);
    EXPECT_EQ(count_tiles(expect_right_in(1)), 1);
}

TEST_P(Searches, HoldForEveryShapeOfAProgram) {
    const Graph graph = convolutions(3, 16, "height", 30);
    constexpr std::uint64_t budget = 60'000;
    const Program program = compile(graph, device(), within(budget));
    const Program whole = compile(graph, open_uncached("cpu"), within(0));
    for (const std::int64_t height : {40, 50, 60}) {
        const Tensor x = noise({1, 3, height, 30}, 1);
        EXPECT_THAT(program(x)[0].to_doubles(), are(whole(x)[0].to_doubles(), 1e-4));
        EXPECT_LE(program.plan({{"x", x.shape()}}).temporary_bytes(), budget);
    }
    EXPECT_ERROR(OverBudget, "maximum extents", program.plan_up_to({{"x", {1, 3, 60, 30}}}));
}

TEST_P(Searches, ShareOneArenaAmongSegments) {
    const Value x = net.input({1, 1, 160, 160});
    const auto refined = [&](const Value& image) { return net.layer(tanh(net.layer(image, 32)), 1); };
    const Value first = refined(x);
    net.output(
        if_else(max(first) > 0, [&] { return std::vector{refined(first)}; }, [&] { return std::vector{first}; })[0]);
    const Tensor image = noise({1, 1, 160, 160}, 1);
    const std::vector<double> wanted =
        compile(net.network().graph, open_uncached("cpu"), within(0))(image)[0].to_doubles();

    constexpr std::uint64_t budget = 1'200'000;
    const Program program = compile(net.network().graph, device(), within(budget));
    EXPECT_THAT(program(image)[0].to_doubles(), are(wanted, 1e-4));
    EXPECT_LT(device().statistics().peak_memory_bytes, budget + (budget / 2));
}

TEST_P(Budgets, AgreeWithTheDevicesOwnCount) {
    add_upscaler(64, 64);
    constexpr std::uint64_t budget = 200'000;
    const Program program = compile(net.network().graph, device(), within(budget));
    const Tensor x = noise({1, 3, 64, 64}, 1);
    const Tensor y = program(x)[0];
    device().synchronize();
    const Plan tiled = program.plan();
    const std::uint64_t beside = tiled.persistent_bytes() + ((x.size() + y.size()) * sizeof(float));
    EXPECT_LE(tiled.temporary_bytes(), budget);
    EXPECT_GE(device().statistics().memory_bytes, tiled.temporary_bytes());
    // Vulkan also keeps a row of addresses for each step.
    EXPECT_LE(device().statistics().memory_bytes, tiled.temporary_bytes() + beside + (512 * tiled.steps().size()));
}

std::vector<DeviceInfo> hardware() {
    std::vector<DeviceInfo> devices = listed_devices();
    std::erase_if(devices, [](const DeviceInfo& info) { return info.detail.find("in software") != std::string::npos; });
    return devices;
}

ON_EVERY_DEVICE(Budgets);
INSTANTIATE_TEST_SUITE_P(Hardware, Searches, testing::ValuesIn(hardware()), DeviceTest::name_of);

using BoundTiles = ApplicationTest;

TEST_P(BoundTiles, RunInSlicesOnTheApplicationsMemory) {
    const Graph graph = convolutions(3, 16, 30, 37);
    const Tensor x = noise({1, 3, 30, 37}, 3);
    const Plan plan = compile(graph, app->device(), within(60'000)).plan({}, {{"y", {1, 1, 40 * 4, 4}}});
    ASSERT_GT(count_tiles(plan), 2);
    const Requirements needs = plan.requirements();
    const Resources resources = app->allocate_all(needs);
    app->put(resources.inputs[0], needs.inputs[0], x);
    Bindings bindings = app->bind(plan, resources);
    for (const Slice& slice : plan.slices(5)) app->run(bindings, slice);
    EXPECT_THAT(app->get(resources.outputs[0], needs.outputs[0]).to_doubles(),
                are(compile(graph, open_uncached("cpu"), within(0))(x)[0].to_doubles(), 1e-4));
}

IN_EVERY_APPLICATION(BoundTiles);

}  // namespace
}  // namespace ferrule::test
