#include <thread>

#include "ferrule/ferrule.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/evaluation.hpp"

namespace ferrule::test {
namespace {

using testing::ElementsAre;
using Values = std::vector<Value>;
using Numbers = std::vector<std::vector<double>>;

Tensor floats(std::vector<float> elements) {
    return Tensor::from(std::move(elements));
}

class Decisions : public DeviceTest {
protected:
    Program build(const Values& outputs) {
        for (const Value& output : outputs) graph.output(std::to_string(graph.outputs().size()), output);
        return compile(graph, device());
    }

    /// The elements of all outputs, on which the reference evaluator must agree.
    Numbers run(const Program& program, const std::vector<Tensor>& inputs) {
        std::vector<HostArray> arrays;
        for (const Tensor& input : inputs) arrays.emplace_back(input.dtype(), input.shape(), input.to_bytes());
        const std::vector<HostArray> wanted = evaluate(graph, arrays);
        Numbers numbers;
        for (const Tensor& output : program(inputs)) {
            EXPECT_EQ(output.shape(), wanted[numbers.size()].shape());
            EXPECT_EQ(output.to_doubles(), reference::to_lanes<double>(wanted[numbers.size()]));
            numbers.push_back(output.to_doubles());
        }
        return numbers;
    }

    Graph graph;
    Value x = graph.input("x", f32, {"n"});
};
ON_EVERY_DEVICE(Decisions);

TEST_P(Decisions, BranchesMayDifferInExtents) {
    const Value chosen =
        if_else(sum(x) > 0, [&] { return Values{concat({x, x * 2}, 0)}; }, [&] { return Values{x}; })[0];
    const Program program = build({chosen + 1, chosen, chosen});
    EXPECT_THAT(run(program, {floats({1, 2})})[0], ElementsAre(2, 3, 3, 5));

    const Tensor input = floats({-4});
    const std::vector<Tensor> outputs = program(input);
    outputs[1].write<float>()[0] = 7;
    EXPECT_THAT(outputs[2].to_doubles(), ElementsAre(-4));
    EXPECT_THAT(input.to_doubles(), ElementsAre(-4));
    EXPECT_ERROR(Unsupported, "node 'if_else'", program.plan({{"x", {2}}}));
}

TEST_P(Decisions, WhatShapesSettleStaysOnePlan) {
    const Value length = extent_value(graph, "n");
    const Value head = if_else(
        length > 2, [&] { return Values{slice(x, 0, {.stop = to_extent(length - 2)})}; },
        [&] { return Values{-x}; })[0];
    const Program program = build({head});
    EXPECT_THAT(run(program, {floats({1, 2, 3})})[0], ElementsAre(1));
    EXPECT_THAT(run(program, {floats({1, 2})})[0], ElementsAre(-1, -2));
    EXPECT_THAT(program.plan({{"x", {5}}}).output_shapes(), ElementsAre(Shape{3}));
}

// Working the counter out from its start at each step would take hours to reach the limit.
TEST_P(Decisions, AnEndlessLoopIsRefusedWhileItIsUnrolled) {
    const auto goes_on = [](const Values& carried) { return carried[0] >= 0; };
    const auto count = [](const Values& carried) { return LoopResult{{carried[0] + 1}}; };
    const Value steps = while_loop({graph.constant(Tensor::zeros(f32, {}))}, goes_on, count).carried[0];
    EXPECT_ERROR(Unsupported, "more steps than the 65536", build({x * steps}).plan_up_to({{"x", {4}}}));
}

TEST_P(Decisions, ALoopGrowsAndStacks) {
    const auto step = [](const Values& carried) {
        const Value total = sum(carried[0]);
        return LoopResult{{concat({carried[0], reshape(total, {1})}, 0)}, {total}};
    };
    const LoopResult last = while_loop({x}, [](const Values& carried) { return max(carried[0]) < 10; }, step);
    const Program program = build({last.carried[0], last.stacked[0]});
    EXPECT_EQ(run(program, {floats({1, 2})}), (Numbers{{1, 2, 3, 6, 12}, {3, 6, 12}}));
    EXPECT_EQ(run(program, {floats({10})}), (Numbers{{10}, {}}));
}

TEST_P(Decisions, ACountedLoopMayHoldABranch) {
    const auto step = [](const Values& total, const Values& element) {
        const Values next =
            if_else(element[0] > 0, [&] { return Values{total[0] + element[0]}; }, [&] { return total; });
        return LoopResult{next, next};
    };
    const Program program =
        build(loop("n", {full(graph, f32, {}, 0)}, step, {.sequences = {x}, .reverse = true}).stacked);
    EXPECT_THAT(run(program, {floats({1, -5, 2})})[0], ElementsAre(3, 2, 2));
}

TEST_P(Decisions, OnlyTheCountLeavesTheDeviceAndNothingIsCompiledTwice) {
    const Program program = build({compress(x, x > 0) * 2});
    EXPECT_THAT(run(program, {floats({1, -1, 3, 0})})[0], ElementsAre(2, 6));
    EXPECT_THAT(run(program, {floats({0, 0, 0, 0})})[0], ElementsAre());
    const Statistics before = device().statistics();
    program(floats({0, 5, 0, 7}))[0].ready().wait();
    EXPECT_LE(device().statistics().bytes_downloaded - before.bytes_downloaded, sizeof(std::int64_t));
    EXPECT_EQ(device().statistics().plans_compiled, before.plans_compiled);
}

TEST_P(Decisions, CountsThatKeepChangingShareAPlan) {
    const Value kept = compress(concat({x, x}, 0), concat({x > 0, x > 1}, 0));
    const Program program = build({kept * 2, sum(kept)});
    const auto count_to = [&](int count) {
        std::vector<float> elements(count, 1);
        elements.resize(32);
        EXPECT_EQ(run(program, {floats(elements)}), (Numbers{std::vector<double>(count, 2), {1.0 * count}}));
    };
    for (const int count : {1, 2, 3, 0}) count_to(count);
    const std::uint64_t compiled = device().statistics().plans_compiled;
    for (const int count : {4, 9, 30}) count_to(count);
    EXPECT_EQ(device().statistics().plans_compiled, compiled);
}

TEST_P(Decisions, AnExtentFromDataMayBeNegative) {
    const Program program = build({slice(x, 0, {.start = to_extent(cast(min(x), i64))})});
    EXPECT_THAT(run(program, {floats({-2, 5, 6})})[0], ElementsAre(5, 6));
    EXPECT_THAT(run(program, {floats({2, 5, 6})})[0], ElementsAre(6));
}

TEST_P(Decisions, UniqueCountsInTheOrderOfAppearance) {
    const UniqueResult result = unique(x, {.sorted = false});
    const Program program = build({result.values, result.first, result.inverse, result.counts});
    EXPECT_EQ(run(program, {floats({7, 2, 7, 4, 2, 7})}),
              (Numbers{{7, 2, 4}, {0, 1, 3}, {0, 1, 0, 2, 1, 0}, {3, 2, 1}}));
    EXPECT_EQ(run(program, {floats({})}), Numbers(4));
}

TEST_P(Decisions, SuppressionKeepsTheBestOfOverlappingBoxes) {
    const Value boxes = graph.input("boxes", f32, {1, "m", 4});
    const Program program = build({non_max_suppression(boxes, reshape(x, {1, 2, "m"}), {.min_score = 0.1})});
    const Tensor corners = floats({0, 0, 2, 2, 0, 0, 2, 3, 5, 5, 4, 4}).reshape({1, 3, 4});
    EXPECT_THAT(run(program, {floats({0.5, 0.75, 0.25, 1, 0.5, 0}), corners})[0],
                ElementsAre(0, 0, 1, 0, 0, 2, 0, 1, 0));
    EXPECT_THAT(run(program, {floats({}), Tensor::zeros(f32, {1, 0, 4})})[0], ElementsAre());
}

TEST_P(Decisions, StateAndGivenOutputsWorkAcrossSegments) {
    const Value total = graph.state("total", floats({0}));
    const Value next = if_else(sum(x) > 0, [&] { return Values{total + sum(x)}; }, [&] { return Values{total}; })[0];
    graph.update(total, next);
    const Program program = build({next});
    const State state(program);
    const Tensor output = floats({0});
    for (const float element : {1.0F, -5.0F, 2.0F}) program.run(state, {floats({element})}, {output}).wait();
    EXPECT_THAT(output.to_doubles(), ElementsAre(3));
    EXPECT_ERROR(InvalidArgument, "the tensor for it is f32 [2]", program.run(state, {floats({1})}, {floats({0, 0})}));
    EXPECT_THAT(state.get("total").to_doubles(), ElementsAre(3));
}

TEST_P(Decisions, ThreadsShareAProgram) {
    const Program program = build({compress(x, x > 0)});
    std::vector<std::jthread> threads;
    for (int count = 0; count < 4; ++count) {
        threads.emplace_back([&program, count] {
            std::vector<float> elements(count, 1);
            elements.resize(3);
            for (int i = 0; i < 5; ++i)
                EXPECT_EQ(program(floats(elements))[0].to_doubles(), std::vector<double>(count, 1));
        });
    }
}

}  // namespace
}  // namespace ferrule::test
