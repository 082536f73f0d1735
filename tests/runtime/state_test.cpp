#include "runtime/traffic.hpp"

namespace ferrule::test {
namespace {

using testing::ElementsAre;

Tensor number(float value) {
    return Tensor::from(std::vector{value}, {});
}

/// Adds `gain * x` to a total that starts at [0, 1], and gives the total as it was before.
Graph accumulator() {
    Graph graph;
    const Value total = graph.state("total", counting({2}));
    const Value x = graph.input("x", f32, {2});
    graph.update(total, total + (x * graph.parameter("gain", number(10))));
    graph.output("before", total);
    return graph;
}

using States = TrafficTest;

TEST_P(States, StayOnTheDeviceAndASteadyCallAllocatesNothingThere) {
    const Program program = compile(accumulator(), device());
    const State state(program);
    const Tensor x = counting({2});
    const Tensor y = Tensor::zeros(f32, {2}, device());
    program.run(state, {x}, {y});
    const std::uint64_t allocations = device().statistics().allocations;
    traffic();
    for (int call = 0; call < 9; ++call) program.run(state, {x}, {y});
    EXPECT_EQ(traffic(), Traffic(0, 0));
    EXPECT_EQ(device().statistics().allocations, allocations);
    EXPECT_THAT(y.to_doubles(), ElementsAre(0, 91));
    EXPECT_THAT(state.names(), ElementsAre("total", "gain"));
    EXPECT_EQ(program.inputs().size() + program.outputs().size(), 2);
}

TEST_P(States, AreSetResetAndClonedWithoutACompileOrAnyAliasing) {
    const Program program = compile(accumulator(), device());
    const State state(program);
    const Tensor x = counting({2});
    program(state, x);
    const Tensor seen = state.get("total");
    const State copy = state.clone();
    const Tensor gain = number(100);
    state.set("gain", gain);
    gain.write<float>()[0] = -1;
    state.get("total").write<float>()[1] = -1;
    program(state, x);
    program(state, x);
    program(copy, x);
    EXPECT_THAT(seen.to_doubles(), ElementsAre(0, 11));
    EXPECT_THAT(state.get("total").to_doubles(), ElementsAre(0, 211));
    EXPECT_THAT(copy.get("total").to_doubles(), ElementsAre(0, 21));
    state.reset();
    program(state, x);
    EXPECT_THAT(program(state, x)[0].to_doubles(), ElementsAre(0, 11));
    EXPECT_EQ(device().statistics().plans_compiled, 1);
}

TEST_P(States, AreAllUpdatedAtOnceAndServeOtherProgramsByName) {
    Graph step;
    const Value a = step.state("a", number(0));
    const Value b = step.state("b", number(1));
    step.update(a, b);
    step.update(b, a + b);
    const Program fibonacci = compile(step, device());
    Graph look;
    look.output("y", -look.parameter("b", number(0)));

    const State state(fibonacci);
    for (int call = 0; call < 9; ++call) EXPECT_THAT(fibonacci(state), testing::IsEmpty());
    EXPECT_THAT(compile(look, device())(state)[0].to_doubles(), ElementsAre(-55));
}

TEST_P(States, AnOutputCarriedToAnInputMayGrow) {
    Graph graph;
    const Value past = graph.input("past", f32, {"length"});
    const Value present = concat({past, graph.input("x", f32, {1})}, 0);
    graph.output("present", present);
    graph.output("sum", sum(present));
    EXPECT_ERROR(InvalidArgument, "needs initial contents", graph.carry("past", "present"));
    graph.carry("past", "present", counting({0}));
    const Program program = compile(graph, device());
    const State state(program);
    const Tensor x = counting({4});
    for (int i = 1; i < 4; ++i) EXPECT_EQ(program(state, x.slice(0, i, i + 1))[0].read<float>()[0], i * (i + 1) / 2);
    EXPECT_THAT(state.get("past").to_doubles(), ElementsAre(1, 2, 3));
    state.reset();
    EXPECT_EQ(program(state, x.slice(0, 3, 4))[0].read<float>()[0], 3);
}

TEST_P(States, ADecisionOnOneNeedsTheHost) {
    Graph graph;
    const Value limit = graph.parameter("limit", number(1));
    graph.output("y", nonzero(graph.input("x", f32, {"n"}) > limit));
    const Program deciding = compile(graph, device());
    EXPECT_TRUE(deciding.needs_host({counting({3})}));
    EXPECT_THAT(deciding(State(deciding), counting({3}))[0].to_doubles(), ElementsAre(2));
    EXPECT_FALSE(compile(accumulator(), device()).needs_host({counting({2})}));
}

TEST_P(States, MisuseIsNamedAndChangesNothing) {
    const Program program = compile(accumulator(), device());
    const State state(program);
    const Tensor x = counting({2});
    Graph other;
    other.output("y", other.parameter("gain", counting({3})));
    const Program stranger = compile(other, device());
    EXPECT_ERROR(InvalidArgument, "such as 'total', so a call needs a State", program(x));
    EXPECT_ERROR(InvalidArgument, "no value named 'totl'", state.get("totl"));
    EXPECT_ERROR(InvalidArgument, "state 'total' is f32 [2], but its new value is f32 []",
                 state.set("total", number(1)));
    EXPECT_ERROR(InvalidArgument, "no value named 'total'", program(State(stranger), x));
    EXPECT_ERROR(InvalidArgument, "state 'gain' is f32 [3], but its value in this State is f32 []", stranger(state));
    EXPECT_ERROR(InvalidArgument, "another Device", compile(accumulator(), open_uncached("cpu"))(state, x));
    EXPECT_ERROR(InvalidArgument, "overlaps input 'x'", program.run(state, {x}, {x}));
    EXPECT_THAT(program(state, x)[0].to_doubles(), ElementsAre(0, 1));
}

ON_EVERY_DEVICE(States);

TEST(StateDeclarations, ThatCannotBeRightAreRefused) {
    Graph graph;
    const Value x = graph.input("x", f32, {2});
    const Value total = graph.state("total", counting({2}));
    graph.output("y", x + 1);
    graph.output("count", sum(x));
    EXPECT_ERROR(InvalidArgument, "already has an input named 'x'", graph.state("x", number(0)));
    EXPECT_ERROR(InvalidArgument, "only a value that Graph::state gave", graph.update(x, x));
    EXPECT_ERROR(InvalidArgument, "'rate' is a parameter", graph.update(graph.parameter("rate", counting({2})), x));
    EXPECT_ERROR(InvalidArgument, "state 'total' is f32 [2], but its next value is f32 []",
                 graph.update(total, sum(x)));
    graph.update(total, x);
    EXPECT_ERROR(InvalidArgument, "already updated", graph.update(total, x));
    EXPECT_ERROR(InvalidArgument, "has no output 'z'; it has 'y'", graph.carry("x", "z"));
    EXPECT_ERROR(InvalidArgument, "its next value is f32 []", graph.carry("x", "count"));
    EXPECT_ERROR(InvalidArgument, "its initial value is f32 [3]", graph.carry("x", "y", counting({3})));
    graph.carry("x", "y");
    EXPECT_ERROR(InvalidArgument, "already carried", graph.carry("x", "y"));
    EXPECT_THAT(graph.inputs(), testing::IsEmpty());
    EXPECT_THAT(graph.outputs(), ElementsAre(testing::Field(&Port::name, "count")));
    EXPECT_EQ(graph.states().size(), 3);
}

}  // namespace
}  // namespace ferrule::test
