#include <array>
#include <future>

#include "ferrule/ferrule.hpp"
#include "operators/cases.hpp"
#include "runtime/programs.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"
#include "support/evaluation.hpp"
#include "support/guarded_run.hpp"

namespace ferrule::test {
namespace {

using testing::ElementsAre;

/// One encoder layer with a table of positions and a padding mask, as BERT has.
Graph transformer(std::int64_t positions) {
    Sample s(f32, "transformer");
    Graph graph = s.graph();
    const Value tokens = graph.input("tokens", i64, {"batch", "length"});
    const Extent length = tokens.extent(1);
    Value x = take(s.constant({50, 16}), tokens) + slice(s.constant({positions, 16}), 0, {.stop = length});
    const auto heads = [&] {
        return transpose(reshape(linear(x, s.weights({16, 16})), {"batch", length, 2, 8}), 1, 2);
    };
    const std::array parts{heads(), heads(), heads()};
    const Value mixed = attention(parts[0], parts[1], parts[2], {.mask = expand_dims(tokens != 7, {1, 2})});
    x = layer_norm(x + reshape(transpose(mixed, 1, 2), {"batch", length, 16}));
    const Value hidden = gelu(linear(x, s.weights({32, 16})));
    x = layer_norm(x + linear(hidden, s.weights({16, 32})));
    graph.output("states", x);
    graph.output("mean", mean(x, 1));
    return graph;
}

void expect_right(const Program& program, const Graph& graph, std::int64_t batch, std::int64_t length) {
    SCOPED_TRACE(to_string(Shape{batch, length}));
    std::vector<std::int64_t> tokens(batch * length);
    for (std::size_t i = 0; i < tokens.size(); ++i) tokens[i] = static_cast<std::int64_t>(((i * 13) + length) % 50);
    const std::vector<HostArray> wanted = evaluate(graph, {HostArray::copy_of(tokens, {batch, length})});
    const std::vector<Tensor> found = program(Tensor::from(std::move(tokens), {batch, length}));
    for (std::size_t i = 0; i < wanted.size(); ++i) {
        EXPECT_EQ(found[i].shape(), wanted[i].shape());
        EXPECT_THAT(found[i].to_doubles(), are(reference::to_lanes<double>(wanted[i]), 1e-4));
    }
}

Graph total_of_rows() {
    Graph graph;
    graph.output("y", sum(graph.input("x", f32, {"rows", "columns"}), 0));
    return graph;
}

class ChangingShapes : public DeviceTest {
protected:
    std::uint64_t compiled() { return device().statistics().plans_compiled; }
};

TEST_P(ChangingShapes, ATransformerStopsCompiling) {
    const Graph graph = transformer(70);
    const Program program = compile(graph, device(), {.reproducible = true});
    for (const std::int64_t length : {5, 9, 12}) expect_right(program, graph, 1, length);
    EXPECT_EQ(compiled(), 3);
    for (const std::int64_t length : {1, 2, 5, 9, 12, 33, 69, 70}) expect_right(program, graph, 1, length);
    EXPECT_ERROR(InvalidArgument, "do not fit node", program(Tensor::zeros(i64, {1, 71})));
    EXPECT_EQ(compiled(), 3);
    for (const auto& [batch, length] : {std::pair(3, 11), {2, 40}, {5, 1}}) expect_right(program, graph, batch, length);
    EXPECT_EQ(compiled(), 4);
}

TEST_P(ChangingShapes, MemoryLevelsOffOverManyLengths) {
    Graph graph;
    graph.output("y", softmax(graph.input("x", f32, {2, "n"}), 1));
    const Program program = compile(graph, device());
    const auto run = [&](std::int64_t first, std::int64_t last) {
        for (std::int64_t n = first; n <= last; n += 2) {
            EXPECT_NEAR(program(Tensor::zeros(f32, {2, n}))[0].to_doubles().back() * static_cast<double>(n), 1, 1e-4);
        }
        device().synchronize();
        return device().statistics().memory_bytes;
    };
    const std::uint64_t after_half = run(1, 1500);
    const std::uint64_t plans = compiled();
    EXPECT_LE(plans, 4);
    EXPECT_LE(run(2, 1500), after_half);
    EXPECT_EQ(compiled(), plans);
}

TEST_P(ChangingShapes, ABucketReachesTheLargestOfEachNameSoFar) {
    const Program program = compile(total_of_rows(), device());
    for (const Shape& shape : {Shape{1000, 1}, {1, 3000}, {70, 200}}) program(counting(shape));
    EXPECT_EQ(program(Tensor::from(std::vector<float>(900 * 2500, 1), {900, 2500}))[0].to_doubles(),
              std::vector(2500, 900.0));
    EXPECT_EQ(compiled(), 3);
}

TEST_P(ChangingShapes, ABoundedPlanIsTimedAtAnySize) {
    const Plan plan = compile(total_of_rows(), device()).plan_up_to({{"x", {8, 9}}});
    EXPECT_THAT(plan.output_shapes(), ElementsAre(Shape{9}));
    EXPECT_THAT(plan.time({counting({3, 4})}, 2), testing::SizeIs(2));
    EXPECT_ERROR(InvalidArgument, "input 'x' has the shape [9, 4]", plan.time({counting({9, 4})}, 1));
}

TEST_P(ChangingShapes, ThreadsKeepTheirOwnExtents) {
    const Program program = compile(total_of_rows(), device());
    program.reserve({{"x", {40, 40}}});
    const auto work = [&](std::int64_t columns) {
        for (std::int64_t rows = 1; rows <= 12; ++rows) {
            const Tensor ones = Tensor::from(std::vector<float>(rows * columns, 1), {rows, columns});
            EXPECT_EQ(program(ones)[0].to_doubles(), std::vector(columns, static_cast<double>(rows)));
        }
    };
    std::vector<std::future<void>> threads;
    for (std::int64_t i = 1; i <= 8; ++i) threads.push_back(std::async(std::launch::async, work, 5 * i));
    for (std::future<void>& thread : threads) thread.get();
    EXPECT_EQ(compiled(), 1);
}

TEST_P(ChangingShapes, EmptyInputsAndViewsGetExactPlans) {
    const Program program = compile(total_of_rows(), device());
    for (const std::int64_t rows : {1, 2, 3}) program(counting({rows, 2}));
    EXPECT_THAT(program(counting({0, 2}))[0].to_doubles(), ElementsAre(0, 0));
    EXPECT_THAT(program(counting({2, 4}).permute({1, 0}))[0].to_doubles(), ElementsAre(6, 22));
    EXPECT_THAT(program(counting({4, 2}))[0].to_doubles(), ElementsAre(12, 16));
    EXPECT_EQ(compiled(), 5);
}

TEST_P(ChangingShapes, NamesThatAGraphTiesTogetherShareAPlan) {
    Graph graph;
    const Value past = graph.input("past", f32, {"p"});
    const Value both = concat({past, graph.input("new", f32, {1})}, 0);
    graph.output("y", sum(both * graph.input("mask", f32, {"total"})));
    const Program program = compile(graph, device());
    for (std::int64_t p = 1; p < 20; ++p) {
        const double squares = static_cast<double>((p - 1) * p * ((2 * p) - 1)) / 6;
        EXPECT_THAT(program(counting({p}), counting({1}), counting({p + 1}))[0].to_doubles(), ElementsAre(squares));
    }
    EXPECT_EQ(compiled(), 3);
    // The mask broadcasts here, which that plan does not do.
    EXPECT_THAT(program(counting({4}), counting({1}), Tensor::from(std::vector{2.0F}))[0].to_doubles(),
                ElementsAre(12));
}

TEST_P(ChangingShapes, AGraphThatCannotBeBoundedGetsExactPlansOrAMessage) {
    Graph graph;
    const Value x = graph.input("x", f32, {1, 1, 8});
    graph.output("y", conv(x, graph.input("filter", f32, {1, 1, "taps"})));
    const Program program = compile(graph, device(), {.reproducible = true});
    EXPECT_ERROR(Unsupported, "node 'conv' needs a plan for each input shape",
                 program.plan_up_to({{"filter", {1, 1, 8}}}));
    for (const std::int64_t taps : {5, 6, 7}) program(counting({1, 1, 8}), counting({1, 1, taps}));
    EXPECT_THAT(program(counting({1, 1, 8}), counting({1, 1, 8}))[0].to_doubles(), ElementsAre(140));
    EXPECT_EQ(compiled(), 4);
}

/// Needs extents that are multiples of 4, and gives its input at twice and at a quarter of the size.
Graph pyramid() {
    Graph graph;
    const Value x = graph.input("x", f32, {1, 1, "height", "width"});
    const Value coarse = max_pool(x, {.window = {4, 4}});
    graph.output("large", rescale(x + rescale(coarse, {4, 4}), {2, 2}));
    graph.output("small", coarse);
    return graph;
}

TEST_P(ChangingShapes, ABoundedPlanRefusesBadSizesByName) {
    GuardedBoundedPlan plan(pyramid(), device(), {}, {{1, 1, 8, 16}}, Ports::in_room);
    const auto run = [&](const Shape& shape) {
        plan.run({array_of(std::vector<double>(element_count(shape)), shape)});
    };
    EXPECT_ERROR(InvalidArgument,
                 "input 'x' has the shape [1, 1, 12, 4], but the plan needs [1, 1, height, width], from [1, 1, 1, 1] "
                 "up to [1, 1, 8, 16]",
                 run({1, 1, 12, 4}));
    EXPECT_ERROR(InvalidArgument, "input 'x' has the shape [1, 1, 0, 4]", run({1, 1, 0, 4}));
    EXPECT_ERROR(InvalidArgument, "input 'x' has the shape [4, 4]", run({4, 4}));
    EXPECT_ERROR(InvalidArgument, "the input shapes do not fit node 'add'", run({1, 1, 6, 4}));
    EXPECT_ERROR(InvalidArgument, "the input shapes do not fit node 'add'",
                 compile(pyramid(), device()).plan_up_to({{"x", {1, 1, 10, 16}}}));
}

TEST_P(ChangingShapes, FramesArePaddedToAMultipleAndCropped) {
    const CompileOptions options{.pad_to_multiple = {{"height", 4}, {"width", 4}}};
    // The frame is 0 1 2 3 4 over 5 6 7 8 9, so the two blocks' maxima are 8 and 9.
    const std::vector<double> top{8, 8, 9, 9, 10, 10, 11, 11, 13, 13};
    const std::vector<double> bottom{13, 13, 14, 14, 15, 15, 16, 16, 18, 18};
    std::vector<double> large;
    for (const auto* line : {&top, &top, &bottom, &bottom}) large.insert(large.end(), line->begin(), line->end());

    const Tensor frame = counting({1, 1, 2, 5});
    const std::vector<Tensor> exact = compile(pyramid(), device(), options)(frame);
    EXPECT_EQ(exact[0].shape(), (Shape{1, 1, 4, 10}));
    EXPECT_EQ(exact[0].to_doubles(), large);
    EXPECT_THAT(exact[1].to_doubles(), ElementsAre(8, 9));

    GuardedBoundedPlan plan(pyramid(), device(), options, {{1, 1, 7, 13}}, Ports::in_room);
    const std::vector<HostArray> bounded = plan.run({array_of(frame.to_doubles(), frame.shape())});
    EXPECT_EQ(reference::to_lanes<double>(bounded[0]), large);
    EXPECT_THAT(reference::to_lanes<double>(bounded[1]), ElementsAre(8, 9));

    EXPECT_ERROR(InvalidArgument, "no input has an extent named 'depth'",
                 compile(pyramid(), device(), {.pad_to_multiple = {{"depth", 4}}}));
    EXPECT_ERROR(InvalidArgument, "the multiple for 'width' is 0",
                 compile(pyramid(), device(), {.pad_to_multiple = {{"width", 0}}}));
}

/// Work that is skipped leaves the poison in an output's room.
TEST_P(ChangingShapes, WorkOutsideASmallFrameIsSkipped) {
    for (const Precision precision : {Precision::f32, Precision::f16}) {
        Sample s(f32, "skipping");
        const Value x = s.open_input({1, 8, "height", "width"}, {1, 8, 128, 512});
        const Value positive = abs(x) + 1;
        s.outputs({clip(conv(x, s.weights({16, 8, 3, 3}), {.padding = 1}), 0, 1), cast(x < 0, f32), max(positive, 1)});
        GuardedBoundedPlan plan(s.graph(), device(), {.precision = precision, .reproducible = true}, {{1, 8, 128, 512}},
                                Ports::in_room);
        plan.run({array_of(std::vector<double>(8 * 16 * 64), {1, 8, 16, 64})});
        for (const double share : plan.shares_written()) EXPECT_LT(share, 0.1);
    }
}

TEST_P(ChangingShapes, LongRowsEndWhereTheCallSays) {
    Graph graph;
    const Value x = graph.input("x", f32, {"n"});
    graph.output("total", sum(x));
    graph.output("running", cumsum(x, 0));
    GuardedBoundedPlan plan(graph, device(), {}, {{300'000}}, Ports::in_room);
    for (const std::int64_t n : {1, 4097, 123'457, 300'000}) {
        const std::vector<HostArray> found = plan.run({HostArray::copy_of(std::vector<float>(n, 1), {n})});
        EXPECT_EQ(found[0].at(0).real(), n);
        EXPECT_EQ(found[1].at(n - 1).real(), n);
    }
}

ON_EVERY_DEVICE(ChangingShapes);

}  // namespace
}  // namespace ferrule::test
