#include <cmath>
#include <numeric>
#include <set>

#include "ferrule/nn.hpp"
#include "ferrule/ops.hpp"
#include "support/devices.hpp"
#include "support/evaluation.hpp"

namespace ferrule::test {
namespace {

using namespace nn;
using testing::HasSubstr;
using testing::ThrowsMessage;

using Layers = DeviceTest;

TEST_P(Layers, AddToTheGradientsOfBlocksAndParameters) {
    const Linear layer(2, 1);
    layer.parameter("weight").assign(Tensor::from(std::vector{3, 4}));
    layer.parameter("bias").fill(1);
    Runner runner(layer, device());
    const Block input(1, 1, 2);
    input.fill(1);
    input.fill(10, Part::gradient);
    EXPECT_EQ(runner.forward(input).get(0), 8);

    input.set(1, 2);
    layer.parameter("bias").set(0, 0);
    const Block output = runner.forward(input);
    EXPECT_EQ(output.get(0), 11);
    output.set(0, 2, Part::gradient);
    runner.backward(input, output);
    runner.backward(input, output);
    EXPECT_THAT(input.gradient().to_doubles(), are({22, 26}));
    EXPECT_THAT(layer.parameter("weight").gradient().to_doubles(), are({4, 8}));
}

TEST_P(Layers, OfLstmTakePyTorchsParameters) {
    const Lstm layer(1, 1);
    layer.parameter("weight_ih").assign(Tensor::from(std::vector{0.5, -1.0, 1.5, 2.0}));
    layer.parameter("weight_hh").assign(Tensor::from(std::vector{-0.25, 0.75, 1.0, -2.0}));
    layer.parameter("bias_ih").assign(Tensor::from(std::vector{0.1, 0.2, 0.3, 0.4}));
    layer.parameter("bias_hh").assign(Tensor::from(std::vector{-0.5, 1.0, 0.0, 0.25}));
    const Block input(3, 1, 1);
    input.assign(Tensor::from(std::vector{1.0, -0.5, 2.0}));
    Runner runner(layer, device(), {.axes = BlockAxes::sequence});
    // From `torch.nn.LSTMCell` with these parameters.
    EXPECT_THAT(runner.forward(input).values().to_doubles(), are({0.429455, 0.093639, 0.644966}, 1e-5));
}

TEST_P(Layers, DropTheSameElementsOnTheWayBack) {
    Runner runner(Dropout(0.25), device());
    const Block input(20, 20, 3);
    input.fill(3);
    const std::vector<double> first = runner.forward(input).values().to_doubles();
    EXPECT_NEAR(std::ranges::count(first, 0), 300, 50);
    const Block output = runner.forward(input);
    EXPECT_NE(output.values().to_doubles(), first);
    output.fill(3, Part::gradient);
    runner.backward(input, output);
    EXPECT_EQ(input.gradient().to_doubles(), output.values().to_doubles());
    EXPECT_THAT(first, testing::Each(testing::AnyOf(0, testing::DoubleNear(4, 1e-5))));
}

ON_EVERY_DEVICE(Layers);

TEST(BatchNormLayer, KeepsRunningStatisticsUnlessItIsFrozen) {
    const BatchNorm layer(1, {.epsilon = 0, .momentum = 0.5});
    const Device cpu = open_uncached("cpu");
    const Block input(2, 1, 1);
    input.assign(Tensor::from(std::vector{1001, 1003}));
    EXPECT_THAT(Runner(layer, cpu).forward(input).values().to_doubles(), are({-1, 1}, 1e-6));
    EXPECT_EQ(layer.parameter("running_mean").get(0), 501);
    EXPECT_EQ(layer.parameter("running_var").get(0), 1.5);
    layer.freeze();
    Runner frozen(layer, cpu);
    const Block output = frozen.forward(input);
    EXPECT_NEAR(output.get(0), 500 / std::sqrt(1.5), 1e-3);
    output.fill(1, Part::gradient);
    frozen.backward(input, output);
    EXPECT_THAT(input.gradient().to_doubles(), are({0.8164966, 0.8164966}, 1e-6));
    EXPECT_EQ(layer.parameter("running_mean").get(0), 501);
}

/// Compares what `backward` adds with a difference along one random direction of the input and all parameters.
void expect_right_gradients(const Module& layer, const Block& input, BlockAxes axes = BlockAxes::image,
                            bool moves_input = true) {
    layer.convert(f64);
    Runner runner(layer, open_uncached("cpu"), {.axes = axes, .compile = {.reproducible = true}});
    const Block output = runner.forward(input);
    const Block factors = output.zeroed_clone();
    factors.fill_uniform(1, -1, 1);
    output.assign(factors.values(), Part::gradient);
    runner.backward(input, output);

    std::vector<GradientPair> moved;
    if (moves_input) moved.push_back(input);
    for (const NamedParameter& entry : layer.parameters()) {
        if (entry.parameter.is_trained()) moved.push_back(entry.parameter);
    }
    const auto dot = [](const Tensor& a, const Tensor& b) {
        const std::vector<double> numbers = a.to_doubles();
        return std::inner_product(numbers.begin(), numbers.end(), b.to_doubles().begin(), 0.0);
    };
    double slope = 0;
    const auto total_after = [&](double step) {
        slope = 0;
        for (const GradientPair& pair : moved) {
            const GradientPair direction(pair.values());
            direction.fill_uniform(pair.size(), -1, 1);
            pair.accumulate(direction, step);
            slope += dot(direction.values(), pair.gradient());
        }
        return dot(runner.forward(input).values(), factors.values());
    };
    const double ahead = total_after(1e-6);
    const double difference = (ahead - total_after(-2e-6)) / 2e-6;
    EXPECT_NEAR(slope, difference, 1e-7);
    EXPECT_GT(std::abs(slope), 1e-4);
}

TEST(EveryLayer, RunsOnBlocksWithTheRightGradients) {
    const std::vector<Module> layers{Linear(80, 3),
                                     Conv(4, 6, {3, 2}, {.strides = {2}, .padding = 1, .groups = 2}),
                                     ConvTranspose(4, 2, {3, 3}, {.strides = {2}, .padding = 1, .output_padding = {1}}),
                                     MaxPool({.window = {2, 2}}),
                                     AveragePool({.window = {3, 2}, .padding = 1}),
                                     GlobalAveragePool(),
                                     Flatten(),
                                     LocalResponseNorm(3, {.alpha = 1}),
                                     BatchNorm(4),
                                     LayerNorm({4, 5}),
                                     GroupNorm(2, 4),
                                     PRelu(4),
                                     PixelShuffle(2),
                                     gelu};
    const Block input(5, 4, 4, f64);
    input.fill_normal(2, 1);
    for (std::size_t i = 0; i < layers.size(); ++i) {
        SCOPED_TRACE(i);
        expect_right_gradients(layers[i], input.clone());
    }
    for (const bool reverse : {false, true})
        expect_right_gradients(Lstm(4, 3, {.reverse = reverse}), input.clone(), BlockAxes::sequence);
    const Block tokens(3, 1, 1, f64);
    tokens.assign(Tensor::from(std::vector{2, 0, 2}));
    expect_right_gradients(Embedding(4, 3), tokens, BlockAxes::sequence, false);
}

TEST(AugmentLayer, MovesAndMirrorsInTrainingAlone) {
    const Device cpu = open_uncached("cpu");
    const Block input(4, 1, 1);
    input.assign(Tensor::from(std::vector{0, 1, 2, 3}));
    const Augment layer({.shift = 0.25});
    Runner runner(layer, cpu);
    std::set<std::vector<double>> seen;
    for (int i = 0; i < 80; ++i) seen.insert(runner.forward(input).values().to_doubles());
    const std::set<std::vector<double>> wanted{{0, 1, 2, 3}, {0, 0, 1, 2}, {1, 2, 3, 3},
                                               {3, 2, 1, 0}, {3, 3, 2, 1}, {2, 1, 0, 0}};
    EXPECT_EQ(seen, wanted);
    EXPECT_THAT(Runner(layer, cpu, {.mode = Mode::inference}).forward(input).values().to_doubles(), are({0, 1, 2, 3}));
}

TEST(Module, NamesSharedParametersOnceAndRefusesStrangers) {
    const Linear shared(2, 2, {.bias = false});
    const Sequential model{shared, relu, Sequential{shared, Linear(2, 1)}};
    std::vector<std::string> names;
    for (const NamedParameter& entry : model.parameters()) names.push_back(entry.name);
    EXPECT_THAT(names, testing::ElementsAre("0.weight", "2.1.weight", "2.1.bias"));
    EXPECT_EQ(model.freeze("2."), 2);

    const Module forgetful({}, [=](Pass& pass, const Value& x) { return shared(pass, x); });
    EXPECT_THAT([&] { forgetful.graph({{"x", f32, {1, 2}}}); },
                ThrowsMessage<InvalidArgument>(HasSubstr("not among its module's members")));
    EXPECT_THAT([&] { model.graph({{"x", f32, {1, 3}}}); },
                ThrowsMessage<InvalidArgument>(HasSubstr("layer 0: linear")));
}

}  // namespace
}  // namespace ferrule::test
