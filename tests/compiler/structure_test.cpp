#include "base/shape.hpp"
#include "compiler/lowering/layout.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/program.hpp"
#include "runtime/program_state.hpp"
#include "support/devices.hpp"
#include "support/evaluation.hpp"

namespace ferrule::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

/// Fusion and memory planning are the same on every device, so the CPU stands for all.
class Structure : public testing::Test {
protected:
    Value input(const Extents& shape) { return graph.input(std::to_string(graph.inputs().size()), f32, shape); }
    /// No two hold the same elements, so none can stand in for another.
    Value weights(const Shape& shape) {
        return graph.constant(Tensor::from(std::vector(element_count(shape), 1 / ++constants_), shape));
    }
    Value layer(const Value& x, std::int64_t channels) {
        return conv(x, weights({channels, x.extent(1).number().value(), 3, 3}), {.padding = 1});
    }

    Plan plan(const std::vector<Value>& outputs, const std::string& provider) {
        for (const Value& output : outputs) graph.output(std::to_string(graph.outputs().size()), output);
        return compile(graph, device, {.reproducible = true, .preferred_providers = {provider}}).plan();
    }
    /// As the fuser makes them. A provider may find it faster to move a hook into a pass of its own.
    std::vector<std::string> steps(const std::vector<Value>& outputs) {
        std::vector<std::string> summaries;
        for (const StepInfo& step : plan(outputs, "generated").steps()) summaries.push_back(step.summary);
        return summaries;
    }

    Device device = open_uncached("cpu");
    Graph graph;

private:
    float constants_ = 0;
};

const auto one_step = testing::SizeIs(1);
const auto convolution = HasSubstr("conv");

TEST_F(Structure, RecurrentLayerRunsAllItsStepsAsOne) {
    const Value outputs = lstm(input({50, 2, 8}), {weights({64, 8}), weights({64, 16})}).outputs;
    EXPECT_THAT(plan({linear(outputs, weights({4, 16}))}, "ferrule").steps(),
                testing::Contains(testing::Field(&StepInfo::summary, "50 steps of 4 gates on 16 units")));
}

TEST_F(Structure, TheCpuMultipliesBf16OnlyOnRequest) {
    if (!device.info().detail.ends_with("bf16")) GTEST_SKIP() << "this processor does not multiply bf16";
    graph.output("y", matmul(input({64, 256}), weights({256, 256})));
    for (const Precision precision :
         {Precision::graph, Precision::f32, Precision::tf32, Precision::f16, Precision::bf16}) {
        const Plan plan = compile(graph, device, {.precision = precision, .reproducible = true}).plan();
        EXPECT_EQ(plan.steps()[0].variant.ends_with("bf16"), precision == Precision::bf16);
    }
}

TEST_F(Structure, AResidualTakesTheLayoutOfTheProductThatItIsAddedTo) {
    const Value x = transpose(input({32, 100}));
    graph.output("y", matmul(x + matmul(x, weights({32, 32})), weights({32, 32})));
    const ir::Graph& nodes = detail::GraphAccess::state(graph)->graph;
    const std::vector<compiler::InputLayout> dense{{{32, 100}, {100, 1}}};
    const ir::ValueId sum = nodes.producer(nodes.outputs()[0].value).operands[0];
    EXPECT_THAT(compiler::choose_layouts(nodes, dense)[sum], ElementsAre(0, 1));
}

TEST_F(Structure, PaddedWindowsDoNotReachThroughAReshapeThatMergesTheirAxes) {
    const Value x = input({1, 8, 100, 100});
    const Value scaled = reshape(flatten(x) * input({1}), x.shape()) + 1;
    EXPECT_THAT(steps({max_pool(scaled, {.window = {3, 3}, .padding = 1})}),
                ElementsAre("mul add", "pad window reduce"));
}

TEST_F(Structure, FourSumsOfTwoInputsAreOneStep) {
    const Value x = input({1'000'000});
    const Value y = input({1'000'000});
    EXPECT_THAT(steps({sum(x), sum(y), sum(x * x), sum(x * y)}), one_step);
}

TEST_F(Structure, SoftmaxIsOneStep) {
    EXPECT_THAT(steps({softmax(input({64, 1000}))}), one_step);
}

TEST_F(Structure, LayerNormIsOneStep) {
    const Value x = input({8, 64, 768});
    EXPECT_THAT(steps({layer_norm(x, -1, {.scale = weights({768}), .bias = weights({768})})}), one_step);
}

TEST_F(Structure, BothSumsOfABatchNormsGradientShareAPassAfterAConvolution) {
    const Value gradient = layer(input({4, 8, 20, 20}), 8);
    const BatchNormGradients found =
        batch_norm_training_gradient(gradient, input({4, 8, 20, 20}), input({8}), input({8}), {});
    const std::vector<std::string> summaries = steps({found.x, found.scale, found.bias});
    EXPECT_EQ(summaries[0], "conv 3x3 8->8");
    EXPECT_THAT(summaries, testing::Contains(HasSubstr("reduce")).Times(1));
}

TEST_F(Structure, AnUpdateJoinsItsGradientThoughItsRateComesLater) {
    const Value gradient = matmul(input({64, 32}), input({32, 48}));
    const Value rate = exp(sqrt(input({})));
    EXPECT_THAT(steps({input({64, 48}) - (gradient * rate)}), ElementsAre(HasSubstr("exp"), HasSubstr("matmul")));
}

TEST_F(Structure, SiblingsOfTheSameInputsAreOneStep) {
    const Value a = input({64, 1000});
    const Value b = input({64, 1000});
    EXPECT_THAT(steps({a + b, a - b, exp(b)}), one_step);
}

TEST_F(Structure, StrangersOfOneShapeStayApart) {
    const Value a = input({64, 1000});
    const Value b = input({64, 1000});
    const Value bias = input({1000});
    EXPECT_THAT(steps({a + bias, b + bias}), testing::SizeIs(2));
}

TEST_F(Structure, BatchNormResidualAndReluJoinTheConvolution) {
    const Value x = input({1, 16, 32, 32});
    const Value normalised =
        batch_norm(layer(x, 16), weights({16}), weights({16}), {.scale = weights({16}), .bias = weights({16})});
    EXPECT_THAT(steps({relu(normalised + x)}),
                ElementsAre(testing::AllOf(convolution, testing::Not(HasSubstr("mul")))));
}

TEST_F(Structure, PixelShuffleAndAnUpsampledResidualJoinTheConvolution) {
    const Value x = input({1, 3, 32, 32});
    const Value detail = depth_to_space(layer(relu(layer(x, 16)), 12), 2);
    EXPECT_THAT(steps({detail + rescale(x, {2, 2})}), ElementsAre(convolution, convolution));
}

TEST_F(Structure, ConcatAndUpsampleCostNoStep) {
    const Value fine = relu(layer(input({1, 16, 32, 32}), 16));
    const Value coarse = relu(conv(fine, weights({16, 16, 2, 2}), {.strides = {2}}));
    EXPECT_THAT(steps({layer(concat({rescale(coarse, {2, 2}), fine}, 1), 16)}),
                ElementsAre(convolution, convolution, convolution));
}

TEST_F(Structure, AChainOfEqualLayersNeedsTwoTensors) {
    const Shape shape{1, 16, 512, 512};
    Value x = input(ir::to_extents(shape));
    for (int i = 0; i < 8; ++i) x = relu(layer(x, 16));
    const std::size_t two_tensors = 2 * element_count(shape) * sizeof(float);
    EXPECT_LE(plan({x}, "ferrule").temporary_bytes(), two_tensors + (two_tensors / 10));
}

TEST_F(Structure, PlansOfOneProgramShareTheirPackedWeights) {
    graph.output("y", layer(relu(layer(input({"n", 64, 16, 16}), 64) * weights({64, 1, 1})), 8));
    // A template's layout may change with the batch and the processor. That of generated kernels never does.
    runtime::ProgramState program(graph, runtime::DeviceState::of(device),
                                  {.reproducible = true, .preferred_providers = {"generated"}});
    const auto buffers = [&](const Shape& shape) {
        std::vector<const device::Buffer*> list;
        for (const device::Binding& weight : program.plan_for({{shape, dense_strides(shape)}})->data().weights) {
            list.push_back(weight.buffer.get());
        }
        return list;
    };
    const std::vector<const device::Buffer*> first = buffers({4, 64, 16, 16});
    EXPECT_THAT(first, testing::SizeIs(2));
    EXPECT_EQ(buffers({8, 64, 16, 16}), first);
}

}  // namespace
}  // namespace ferrule::test
