#include "ferrule/ferrule.hpp"
#include "support/errors.hpp"

namespace ferrule::test {
namespace {

Tensor single_float(float value) {
    return Tensor::from(std::vector{value}, {});
}

/// Gives `gain * x`, or with `sums` the sum of that over all calls so far.
Graph amplifier(bool sums) {
    Graph graph;
    const Value gain = graph.parameter("gain", single_float(10));
    Value y = gain * graph.input("x", f32, {});
    if (sums) {
        const Value total = graph.state("total", single_float(1));
        y = y + total;
        graph.update(total, y);
    }
    graph.output("y", y);
    return graph;
}

TEST(Calls, HandStateAndParametersToTheCaller) {
    Graph graph;
    const std::vector<Value> results = call(amplifier(true), {graph.input("x", f32, {}) + 1});
    ASSERT_EQ(results.size(), 1);
    graph.output("y", -results[0]);
    const Program program = compile(graph, Device::open("cpu"));
    const State state(program);
    EXPECT_THAT(program(state, single_float(1))[0].to_doubles(), testing::ElementsAre(-21));
    state.set("gain", single_float(100));
    EXPECT_THAT(program(state, single_float(2))[0].to_doubles(), testing::ElementsAre(-321));
}

TEST(Calls, ShareParametersAndDrawDifferentNumbers) {
    Graph noise;
    noise.output("y", noise.input("x", f32, {}) * random_uniform(next_random_key(noise, 7), {}));
    const Graph gain = amplifier(false);
    Graph graph;
    const Value x = graph.input("x", f32, {});
    graph.output("twice", call(gain, call(gain, {x}))[0]);
    graph.output("draws", stack({call(noise, {x})[0], call(noise, {x})[0]}, 0));
    const Program program = compile(graph, Device::open("cpu"));
    const State state(program);
    const std::vector<Tensor> first = program(state, single_float(1));
    EXPECT_THAT(first[0].to_doubles(), testing::ElementsAre(100));
    EXPECT_NE(first[1].to_doubles()[0], first[1].to_doubles()[1]);
    EXPECT_NE(program(state, single_float(1))[1].to_doubles(), first[1].to_doubles());
}

TEST(Calls, RefuseStateThatWouldBeAmbiguous) {
    const Graph sums = amplifier(true);
    Graph graph;
    const Value x = graph.input("x", f32, {});
    EXPECT_ERROR(InvalidArgument, "takes 1 inputs, but 2 were given", call(sums, {x, x}));
    EXPECT_ERROR(InvalidArgument, "state 'total' is updated inside a body",
                 if_else(x > 0, [&] { return call(sums, {x}); }, [&] { return std::vector{x}; }));
    EXPECT_ERROR(InvalidArgument, "state 'total' is updated by an earlier call", call(sums, {x}));
    EXPECT_ERROR(InvalidArgument, "both graphs have state or a parameter named 'gain'", call(amplifier(false), {x}));

    Graph growing;
    growing.output("present", concat({growing.input("past", f32, {"n"}), growing.input("x", f32, {1})}, 0));
    growing.carry("past", "present", Tensor::zeros(f32, {0}));
    EXPECT_ERROR(Unsupported, "state 'past' has the open shape [n]", call(growing, {reshape(x, {1})}));
}

}  // namespace
}  // namespace ferrule::test
