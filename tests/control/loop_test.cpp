#include "ferrule/ferrule.hpp"
#include "graph/specialize.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/evaluation.hpp"

namespace ferrule::test {
namespace {

using testing::ElementsAre;
using Values = std::vector<Value>;

std::vector<float> floats(const Tensor& tensor) {
    const auto access = tensor.read<float>();
    return {access.span().begin(), access.span().end()};
}

Tensor vector_of(std::vector<float> elements) {
    return Tensor::from(std::move(elements));
}

/// total = total * (2 * rate) + element, from 1.
Graph decaying_sum(bool reverse) {
    Graph graph;
    const Value x = graph.input("x", f32, {"n"});
    const Value rate = reshape(graph.input("rate", f32, {1}), {});
    const auto step = [&](const Values& carried, const Values& elements) {
        const Value total = (carried[0] * (rate * 2)) + elements[0];
        return LoopResult{{total}, {total}};
    };
    const LoopResult result = loop("n", {full(graph, f32, {}, 1)}, step, {.sequences = {x}, .reverse = reverse});
    graph.output("last", result.carried[0]);
    graph.output("all", result.stacked[0]);
    return graph;
}

using CountedLoop = DeviceTest;
ON_EVERY_DEVICE(CountedLoop);

TEST_P(CountedLoop, RunsForAnyNumberOfSteps) {
    const Program forward = compile(decaying_sum(false), device());
    EXPECT_THAT(floats(forward(vector_of({1, 2, 3}), vector_of({1}))[1]), ElementsAre(3, 8, 19));
    const std::vector<Tensor> none = forward(vector_of({}), vector_of({1}));
    EXPECT_THAT(floats(none[0]), ElementsAre(1));
    EXPECT_EQ(none[1].shape(), Shape{0});

    const std::vector<Tensor> back = compile(decaying_sum(true), device())(vector_of({1, 2, 3}), vector_of({1}));
    EXPECT_THAT(floats(back[0]), ElementsAre(25));
    EXPECT_THAT(floats(back[1]), ElementsAre(25, 12, 5));
}

TEST(Regions, ARecurrentBodyHoldsOneProductAndNoWorkOnWeights) {
    Graph graph;
    const RecurrentWeights weights{graph.input("w", f32, {8, 3}), graph.input("r", f32, {8, 2})};
    graph.output("y", lstm(graph.input("x", f32, {"t", 1, 3}), weights).outputs);
    const std::vector<Shape> shapes{{8, 3}, {8, 2}, {5, 1, 3}};
    const ir::Graph fixed = ir::specialize(detail::GraphAccess::state(graph)->graph, shapes);
    const ir::Node& node = fixed.producer(fixed.outputs()[0].value);
    ASSERT_TRUE(node.is<ir::Loop>());
    EXPECT_EQ(node.as<ir::Loop>()->count, 5);
    const std::vector<ir::Node>& body = node.regions[0]->nodes();
    EXPECT_EQ(std::ranges::count_if(body, &ir::Node::is<ir::Matmul>), 1);
    EXPECT_EQ(std::ranges::count_if(body, &ir::Node::is<ir::Permute>), 0);
}

TEST(Regions, ACallBindsTheNamesOfItsCallee) {
    Graph graph;
    const Value x = graph.input("x", f32, {"n"});
    const Value rate = full(graph, f32, {1}, 1);
    const Value all = call(decaying_sum(false), {concat({x, x}, 0), rate})[1];
    EXPECT_EQ(all.extent(0), Extent("n") * 2);
    graph.output("y", all);
    EXPECT_THAT(reference::to_lanes<double>(evaluate(graph, {array_of({1, 2}, {2})})[0]), are({3, 8, 17, 36}));
    EXPECT_ERROR(InvalidArgument, "call: input 'x' has the shape [1, n]",
                 call(decaying_sum(false), {expand_dims(x, {0}), rate}));
    EXPECT_ERROR(InvalidArgument, "input 'x' holds f64", call(decaying_sum(false), {cast(x, f64), rate}));
}

TEST(Regions, ABodyKeepsItsShapesAndItsValues) {
    Graph graph;
    const Value x = graph.input("x", f32, {2});
    const auto grows = [](const Values& carried, const Values&) { return LoopResult{{tile(carried[0], {2})}}; };
    EXPECT_ERROR(InvalidArgument, "the next carried values are f32 [4], but must be f32 [2]", loop(3, {x}, grows));

    std::optional<Value> escaped;
    loop(3, {x}, [&](const Values& carried, const Values&) { return LoopResult{{*(escaped = carried[0] + 1)}}; });
    graph.output("y", *escaped);
    EXPECT_ERROR(InvalidArgument, "used outside it", evaluate(graph, {array_of({1, 2}, {2})}));
}

}  // namespace
}  // namespace ferrule::test
