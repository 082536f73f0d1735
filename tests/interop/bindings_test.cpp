#include "ferrule/cpu.hpp"
#include "ferrule/cuda.hpp"
#include "ferrule/ops.hpp"
#include "interop/application.hpp"
#include "support/allocations.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace ferrule::test {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::HasSubstr;

class Binding : public ApplicationTest {
protected:
    Program network(int layers = 2) {
        return compile(convolutions(layers, 8, 9, 13), app->device(), {.reproducible = true});
    }

    /// "total" grows by "x" times the parameter "gain", and "y" is the total before that.
    Program accumulator() {
        Graph graph;
        const Value gain = graph.parameter("gain", Tensor::from(std::vector<float>{2}));
        const Value x = graph.input("x", f32, {3});
        const Value total = graph.state("total", Tensor::from(std::vector<float>{10, 20, 30}));
        graph.update(total, total + (x * gain));
        graph.output("y", flip(total, 0));
        return compile(graph, app->device());
    }
};

TEST_P(Binding, GivesTheBitsOfACallAndTouchesNothingBesideItsRanges) {
    const Program program = network();
    const Requirements needs = program.plan().requirements();
    // All four ranges lie in one buffer, with guards between them.
    const Memory whole = app->allocate(1 << 16);
    std::size_t end = 0;
    std::vector<Memory> guards;
    const auto next = [&](const RangeRequirements& range) {
        const std::size_t start = ((end / 256) + 1) * 256;
        guards.push_back(part(whole, end, start - end));
        end = start + range.bytes;
        return part(whole, start, range.bytes);
    };
    const Resources resources{
        {next(needs.inputs[0])}, {next(needs.outputs[0])}, next(needs.persistent), next(needs.temporary)};
    guards.push_back(part(whole, end, 256));
    const Tensor x = noise({1, 3, 9, 13}, 1);
    app->put(resources.inputs[0], needs.inputs[0], x);
    Bindings bindings = app->bind(program.plan(), resources);
    app->run(bindings);
    EXPECT_EQ(app->get(resources.outputs[0], needs.outputs[0]).to_bytes(), program(x)[0].to_bytes());
    for (const Memory& guard : guards) EXPECT_THAT(app->read(guard), Each(Application::filler));
}

TEST(BindingOnCuda, MayUseCudnnInTheApplicationsContext) {
    const std::unique_ptr<Application> app = make_cuda_application({.cache_folder = std::nullopt}, true);
    if (!app) GTEST_SKIP() << "there is no cuda device";
    const auto is_cudnn = [](const ProviderInfo& provider) { return provider.name == "cudnn" && provider.usable; };
    if (std::ranges::none_of(app->device().info().providers, is_cudnn)) GTEST_SKIP() << "there is no cuDNN";
    const Program program =
        compile(convolutions(3, 16, 9, 13), app->device(), {.reproducible = true, .preferred_providers = {"cudnn"}});
    const Plan plan = program.plan();
    EXPECT_GT(std::ranges::count(plan.steps(), "cudnn", &StepInfo::provider), 0);
    const Requirements needs = plan.requirements();
    const Resources all = app->allocate_all(needs);
    const Tensor x = noise({1, 3, 9, 13}, 1);
    app->put(all.inputs[0], needs.inputs[0], x);
    Bindings bindings = app->bind(plan, all);
    app->run(bindings);
    EXPECT_EQ(app->get(all.outputs[0], needs.outputs[0]).to_bytes(), program(x)[0].to_bytes());
}

TEST_P(Binding, SuppliesTheRangesThatAreLeftOut) {
    const Program program = network();
    const Requirements needs = program.plan().requirements();
    const Resources all = app->allocate_all(needs);
    const Tensor x = noise({1, 3, 9, 13}, 1);
    app->put(all.inputs[0], needs.inputs[0], x);
    Bindings bindings = program.plan().bind({all.inputs, all.outputs});
    app->run(bindings);
    EXPECT_EQ(app->get(all.outputs[0], needs.outputs[0]).to_bytes(), program(x)[0].to_bytes());
}

TEST_P(Binding, KeepsFramesInFlightApartWhileTwoPlansShareTheirTemporaries) {
    const std::vector programs{network(2), network(3)};
    const Memory shared = app->allocate(programs[1].plan().requirements().temporary.bytes);
    const Requirements needs = programs[0].plan().requirements();
    std::vector<Bindings> bindings;
    for (const Program& program : programs) {
        Resources resources = app->allocate_all(program.plan().requirements());
        resources.temporary = shared;
        bindings.push_back(app->bind(program.plan(), resources));
    }
    std::vector<Resources> frames;
    for (unsigned frame = 0; frame < 6; ++frame) {
        frames.push_back({{app->allocate(needs.inputs[0].bytes)}, {app->allocate(needs.outputs[0].bytes)}});
        app->put(frames[frame].inputs[0], needs.inputs[0], noise({1, 3, 9, 13}, frame));
    }
    for (unsigned frame = 0; frame < 6; ++frame) {
        bindings[frame % 2].rebind({{"x", frames[frame].inputs[0]}, {"y", frames[frame].outputs[0]}});
        app->run(bindings[frame % 2]);
    }
    for (unsigned frame = 0; frame < 6; ++frame) {
        EXPECT_EQ(app->get(frames[frame].outputs[0], needs.outputs[0]).to_bytes(),
                  programs[frame % 2](noise({1, 3, 9, 13}, frame))[0].to_bytes());
    }
}

TEST_P(Binding, RebindsAndRecordsWithoutAllocating) {
    restart_unchecked();
    const Plan plan = network().plan();
    const Resources first = app->allocate_all(plan.requirements());
    const Resources second = app->allocate_all(plan.requirements());
    Bindings bindings = plan.bind(first);
    const Statistics before = app->device().statistics();
    app->submit([&](void* stream) {
        EXPECT_EQ(count_allocations([&] {
                      app->initialize(stream, bindings);
                      app->record(stream, bindings, {});
                      bindings.rebind({{"x", second.inputs[0]}, {"y", second.outputs[0]}});
                      bindings.rebind_temporary(second.temporary);
                      app->record(stream, bindings, {});
                  }),
                  0);
    });
    app->wait();
    EXPECT_EQ(app->device().statistics().allocations, before.allocations);
    EXPECT_GT(count_allocations([&] { plan.bind(first); }), 0);
}

TEST_P(Binding, LeavesTheOnlyCopyOfTheWeightsWithTheApplication) {
    std::optional<Program> program = network();
    const Tensor x = noise({1, 3, 9, 13}, 1);
    const std::vector<std::byte> expected = (*program)(x.clone())[0].to_bytes();
    const Requirements needs = program->plan().requirements();
    const Resources resources = app->allocate_all(needs);
    Bindings bindings = app->bind(program->plan(), resources);
    Bindings second = program->plan().bind(resources);
    program.reset();
    app->put(resources.inputs[0], needs.inputs[0], x);
    EXPECT_GT(app->device().statistics().memory_bytes, 0);
    bindings.finish_initialization();
    second.finish_initialization();
    EXPECT_EQ(app->device().statistics().memory_bytes, 0);
    app->run(second);
    EXPECT_EQ(app->get(resources.outputs[0], needs.outputs[0]).to_bytes(), expected);
    EXPECT_ERROR(InvalidArgument, "after `finish_initialization`", app->initialize(nullptr, bindings));
}

TEST_P(Binding, RefusesBadRangesByName) {
    const Plan plan = network().plan();
    const Requirements needs = plan.requirements();
    const Resources good = app->allocate_all(needs);
    const Memory large = app->allocate(1 << 16);
    const auto bind_with = [&](const std::function<void(Resources&)>& change) {
        Resources resources = good;
        change(resources);
        plan.bind(resources);
    };
    EXPECT_ERROR(InvalidArgument, "1 inputs ('x'), but memory was given for 0",
                 bind_with([](Resources& r) { r.inputs.clear(); }));
    EXPECT_ERROR(InvalidArgument, "output 'y': no memory", bind_with([](Resources& r) { r.outputs[0] = {}; }));
    EXPECT_ERROR(InvalidArgument, "input 'x': it has", bind_with([](Resources& r) { --r.inputs[0].bytes; }));
    EXPECT_ERROR(InvalidArgument, "the temporary range: it has", bind_with([](Resources& r) { --r.temporary.bytes; }));
    EXPECT_ERROR(InvalidArgument, "output 'y': it starts 2 bytes past",
                 bind_with([&](Resources& r) { r.outputs[0] = part(large, 2, 9999); }));
    EXPECT_ERROR(InvalidArgument, "the persistent range: it starts 16 bytes past",
                 bind_with([&](Resources& r) { r.persistent = part(large, 16, 60000); }));
    EXPECT_ERROR(InvalidArgument, "output 'y' overlaps input 'x'", bind_with([&](Resources& r) {
                     r.inputs[0] = large;
                     r.outputs[0] = part(large, 1280, 9999);
                 }));
    EXPECT_ERROR(InvalidArgument, "the temporary range overlaps the persistent range",
                 bind_with([&](Resources& r) { r.persistent = r.temporary = large; }));
    const Memory foreign = GetParam() == "cpu" ? cuda::range(4096, 9999) : cpu::range(&large, 9999);
    EXPECT_ERROR(InvalidArgument, "input 'x': the memory is for another kind",
                 bind_with([&](Resources& r) { r.inputs[0] = foreign; }));
}

TEST_P(Binding, ChangesNothingWhenARebindIsRefused) {
    const Program program = network();
    const Requirements needs = program.plan().requirements();
    const Resources resources = app->allocate_all(needs);
    const Memory x = resources.inputs[0];
    const Memory y = resources.outputs[0];
    const Tensor picture = noise({1, 3, 9, 13}, 1);
    app->put(x, needs.inputs[0], picture);
    Bindings bindings = program.plan().bind(resources);
    EXPECT_ERROR(InvalidArgument, "must be initialised", app->record(nullptr, bindings, {}));
    app->submit([&](void* stream) { app->initialize(stream, bindings); });
    EXPECT_ERROR(InvalidArgument, "output 'y' overlaps input 'x'", bindings.rebind({{"x", y}}));
    EXPECT_ERROR(InvalidArgument, "no input or output 'z'", bindings.rebind({{"y", x}, {"z", y}}));
    EXPECT_ERROR(InvalidArgument, "the plan is for one size", bindings.resize({{"height", 3}}));
    EXPECT_ERROR(InvalidArgument, "are for the calls of ferrule::" + GetParam(),
                 GetParam() == "cpu" ? cuda::enqueue(nullptr, bindings) : cpu::run(bindings));
    app->run(bindings);
    app->wait();
    bindings.rebind({{"x", y}, {"y", x}});
    app->run(bindings);
    EXPECT_EQ(app->get(x, needs.outputs[0]).to_bytes(), program(program(picture)[0])[0].to_bytes());
}

TEST_P(Binding, CarriesStateThroughARecordingThatRunsAgain) {
    const Plan plan = accumulator().plan();
    const Requirements needs = plan.requirements();
    ASSERT_EQ(needs.inputs.size(), 1);
    ASSERT_EQ(needs.outputs.size(), 1);
    const Resources resources = app->allocate_all(needs);
    app->put(resources.inputs[0], needs.inputs[0], Tensor::from(std::vector<float>{1, 2, 3}));
    Bindings bindings = app->bind(plan, resources);
    app->repeat(3, [&](void* stream) { app->record(stream, bindings, {}); });
    EXPECT_THAT(app->get(resources.outputs[0], needs.outputs[0]).to_doubles(), ElementsAre(42, 28, 14));
    EXPECT_THAT(app->get(resources.state, needs.states[1]).to_doubles(), ElementsAre(16, 32, 48));

    app->put(resources.state, needs.states[0], Tensor::from(std::vector<float>{-1}));
    bindings.finish_initialization();
    app->submit([&](void* stream) { app->reset(stream, bindings); });
    app->run(bindings);
    EXPECT_THAT(app->get(resources.state, needs.states[1]).to_doubles(), ElementsAre(9, 18, 27));
}

TEST_P(Binding, StartsFromAGivenState) {
    const Program program = accumulator();
    const State state(program);
    state.set("gain", Tensor::from(std::vector<float>{100}));
    const Requirements needs = program.plan().requirements();
    const Resources all = app->allocate_all(needs);
    app->put(all.inputs[0], needs.inputs[0], Tensor::from(std::vector<float>{1, 2, 3}));
    Bindings bindings = program.plan().bind({.inputs = all.inputs, .outputs = all.outputs, .initial_state = state});
    app->run(bindings);
    app->run(bindings);
    EXPECT_THAT(app->get(all.outputs[0], needs.outputs[0]).to_doubles(), ElementsAre(330, 220, 110));
}

TEST_P(Binding, ReportsASliceOutOfTurnToTheDebugCallback) {
    const Plan plan = network().plan();
    Bindings bindings = app->bind(plan, app->allocate_all(plan.requirements()));
    app->run(bindings, {.begin = 1});
    app->wait();
    EXPECT_THAT(messages.take(), HasSubstr("a slice begins at step 1, but the work so far ends at step 0"));
}

IN_EVERY_APPLICATION(Binding);

TEST(BindingOnTheCpu, NeedsTheRealTimeDevice) {
    const Plan plan = compile(convolutions(1, 3, 4, 4), open_uncached("cpu")).plan();
    std::vector<float> x(256);
    std::vector<float> y(256);
    EXPECT_ERROR(InvalidArgument, "cpu::open_real_time", plan.bind({{cpu::range(x)}, {cpu::range(y)}}));
}

TEST(BindingOnTheCpu, IsRefusedForAPlanThatTheHostHasToSteer) {
    Graph graph;
    const Value x = graph.input("x", f32, {});
    graph.output("y", if_else(x > 0, [&] { return std::vector{x + 1}; }, [&] { return std::vector{-x}; })[0]);
    const Program program = compile(graph, cpu::open_real_time({.cache_folder = std::nullopt}));
    EXPECT_ERROR(Unsupported, "the host must read a value for node", program.plan());
    EXPECT_ERROR(Unsupported, "the host has to steer", program.segments({Tensor::zeros(f32, {})})[0].plan.bind({}));
}

}  // namespace
}  // namespace ferrule::test
