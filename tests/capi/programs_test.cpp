#include <thread>

#include "capi/harness.hpp"
#include "support/devices.hpp"

namespace ferrule::test::c {
namespace {

using testing::ElementsAre;

class CApi : public DeviceTest {
protected:
    void SetUp() override {
        DeviceTest::SetUp();
        const ferrule_device_options options = uncached();
        if (!IsSkipped()) {
            ASSERT_OK(ferrule_device_open(GetParam().id.c_str(), &options, &opened));
        }
    }

    Device opened;
    Graph graph;
    Program program;
};
ON_EVERY_DEVICE(CApi);

TEST_P(CApi, RunsAModelFromMemoryAfterItsOtherHandlesHaveGone) {
    load(scaling(), graph);
    ASSERT_OK(ferrule_compile(graph, opened, nullptr, &program));
    EXPECT_EQ(ferrule_device_id(opened), GetParam().id);
    graph.reset();
    opened.reset();
    Tensor x;
    Tensor y;
    make({1, 2, 3, 4}, {2, 2}, x);
    ASSERT_OK(ferrule_program_call(program, nullptr, &x, 1, &y, 1));
    bool done = false;
    ASSERT_OK(ferrule_tensor_wait(y, FERRULE_FOREVER, &done));
    EXPECT_TRUE(done);
    EXPECT_THAT(floats(y), ElementsAre(2, 6, 6, 12));
    EXPECT_THAT(std::span(ferrule_tensor_shape(y), ferrule_tensor_rank(y)), ElementsAre(2, 2));

    const std::array<float, 4> next{0, 1, 0, -1};
    ASSERT_OK(ferrule_tensor_write(x, next.data(), sizeof next));
    ASSERT_OK(ferrule_program_run(program, nullptr, &x, 1, &y, 1));
    Access access;
    ASSERT_OK(ferrule_tensor_access(y, FERRULE_INTENT_READ, &access));
    EXPECT_THAT(std::span(static_cast<const float*>(ferrule_access_elements(access)), 4), ElementsAre(0, 3, 0, -3));
    EXPECT_FAILS(ferrule_program_run(program, nullptr, &x, 1, &y, 1), FERRULE_ERROR_INVALID_ARGUMENT, "access");
}

TEST_P(CApi, CarriesSavesAndRestoresState) {
    load(adding(), graph);
    ASSERT_OK(ferrule_graph_carry(graph, "total", "next", nullptr));
    ASSERT_OK(ferrule_compile(graph, opened, nullptr, &program));
    State state;
    ASSERT_OK(ferrule_state_create(program, &state));
    Tensor x;
    make({1, 2}, {2}, x);
    const auto step = [&] {
        Tensor y;
        EXPECT_EQ(ferrule_program_call(program, state, &x, 1, &y, 1), FERRULE_OK) << ferrule_last_error();
        return floats(y);
    };
    EXPECT_THAT(step(), ElementsAre(-1, -2));
    const TemporaryFolder folder;
    ASSERT_OK(ferrule_state_save(state, (folder.path() / "zustand-\xC3\xA4").c_str()));
    ASSERT_OK(ferrule_state_reset(state));
    EXPECT_THAT(step(), ElementsAre(-1, -2));
    EXPECT_THAT(step(), ElementsAre(-2, -4));
    ASSERT_OK(ferrule_state_load(state, (folder.path() / "zustand-\xC3\xA4").c_str()));
    EXPECT_THAT(step(), ElementsAre(-2, -4));
    ASSERT_OK(ferrule_state_set(state, "total", x));
    Tensor total;
    ASSERT_OK(ferrule_state_get(state, "total", &total));
    EXPECT_THAT(floats(total), ElementsAre(1, 2));
}

TEST_P(CApi, CompilesInTheBackground) {
    load(scaling(), graph);
    Compilation compilation;
    {
        const Shape extents{3, 2};
        const ferrule_named_shape shape{"x", extents.data(), extents.size()};
        auto options = sized<ferrule_plan_options>();
        options.shapes = &shape;
        options.shape_count = 1;
        ASSERT_OK(ferrule_compilation_start(graph, opened, nullptr, &options, &compilation));
    }
    graph.reset();
    Plan plan;
    ASSERT_OK(ferrule_compilation_plan(compilation, &plan));
    EXPECT_TRUE(ferrule_compilation_done(compilation));
    auto needs = sized<ferrule_requirements>();
    ASSERT_OK(ferrule_plan_port_requirements(plan, FERRULE_ROLE_OUTPUT, 0, &needs));
    EXPECT_THAT(std::span(needs.shape, needs.rank), ElementsAre(3, 2));
    ASSERT_OK(ferrule_compilation_program(compilation, &program));
    EXPECT_EQ(ferrule_program_port_count(program, FERRULE_ROLE_INPUT), 1);
}

TEST_P(CApi, TakesTrainingStepsAndGivesTheTrainedModel) {
    ferrule::Graph line;
    line.output("y", line.input("x", f32, {"n", 1}) * line.parameter("w", ferrule::Tensor::zeros(f32, {1})));
    const std::vector<std::byte> contents = as_onnx(line);
    Trainable model;
    ASSERT_OK(ferrule_trainable_load_from_memory(contents.data(), contents.size(), &model));
    EXPECT_FAILS(ferrule_trainable_freeze(model, "v"), FERRULE_ERROR_INVALID_ARGUMENT, "'v'");
    Tensor x;
    Tensor target;
    make({1, 2}, {2, 1}, x);
    make({2, 4}, {2, 1}, target);
    const std::array<ferrule_tensor*, 2> batch{x, target};
    auto options = sized<ferrule_train_options>();
    options.optimizer = FERRULE_OPTIMIZER_SGD;
    options.learning_rate = 0.1;
    Trainer trainer;
    const std::array betas{0.5, 0.5};
    options.betas = betas.data();
    EXPECT_FAILS(ferrule_trainer_create(model, opened, batch.data(), batch.size(), &options, &trainer),
                 FERRULE_ERROR_INVALID_ARGUMENT, "`betas`");
    options.betas = nullptr;
    ASSERT_OK(ferrule_trainer_create(model, opened, batch.data(), batch.size(), &options, &trainer));

    // The loss is 2.5 (w - 2)^2, so each step halves the distance from w to 2.
    ASSERT_OK(ferrule_trainer_step(trainer, batch.data(), batch.size(), nullptr));
    Tensor loss;
    ASSERT_OK(ferrule_trainer_step(trainer, batch.data(), batch.size(), &loss));
    EXPECT_FLOAT_EQ(floats(loss).at(0), 2.5f);
    ASSERT_OK(ferrule_trainer_graph(trainer, &graph));
    const TemporaryFolder folder;
    ASSERT_OK(ferrule_save_onnx((folder.path() / "trained.onnx").c_str(), graph));
    graph.reset();
    ASSERT_OK(ferrule_load_onnx((folder.path() / "trained.onnx").c_str(), &graph));
    ASSERT_OK(ferrule_compile(graph, opened, nullptr, &program));
    Tensor y;
    ASSERT_OK(ferrule_program_call(program, nullptr, &x, 1, &y, 1));
    EXPECT_THAT(floats(y), ElementsAre(testing::FloatEq(1.5f), testing::FloatEq(3)));
}

TEST_P(CApi, DecaysAdamWsWeightsUnlessToldOtherwise) {
    ferrule::Graph line;
    line.output("y", line.input("x", f32, {"n", 1}) * line.parameter("w", ferrule::Tensor::from(std::vector{2.0F})));
    const std::vector<std::byte> contents = as_onnx(line);
    Trainable model;
    ASSERT_OK(ferrule_trainable_load_from_memory(contents.data(), contents.size(), &model));
    Tensor x;
    Tensor target;
    make({1}, {1, 1}, x);
    make({2}, {1, 1}, target);
    const std::array<ferrule_tensor*, 2> batch{x, target};
    auto options = sized<ferrule_train_options>();
    options.optimizer = FERRULE_OPTIMIZER_ADAMW;
    options.learning_rate = 1;
    const double none = 0;
    // The model starts out right, so only decay moves it.
    for (const auto& [decay, error] : {std::pair<const double*, float>{nullptr, 0.02F}, {&none, 0.0F}}) {
        options.weight_decay = decay;
        Trainer trainer;
        Tensor loss;
        ASSERT_OK(ferrule_trainer_create(model, opened, batch.data(), batch.size(), &options, &trainer));
        ASSERT_OK(ferrule_trainer_step(trainer, batch.data(), batch.size(), nullptr));
        ASSERT_OK(ferrule_trainer_step(trainer, batch.data(), batch.size(), &loss));
        EXPECT_NEAR(floats(loss).at(0), error * error, 1e-8);
    }
}

class CApiRules : public testing::Test {
protected:
    void SetUp() override {
        const ferrule_device_options options = uncached();
        ASSERT_OK(ferrule_device_open("cpu", &options, &cpu));
        load(scaling(), graph);
    }

    Device cpu;
    Graph graph;
    Program program;
};

TEST_F(CApiRules, DescribesPorts) {
    ASSERT_OK(ferrule_compile(graph, cpu, nullptr, &program));
    auto port = sized<ferrule_port>();
    ASSERT_OK(ferrule_program_port(program, FERRULE_ROLE_OUTPUT, 0, &port));
    EXPECT_STREQ(port.name, "y");
    EXPECT_EQ(port.dtype, FERRULE_F32);
    EXPECT_THAT(std::span(port.shape, port.rank), ElementsAre(-1, 2));
    EXPECT_STREQ(port.extent_names[0], "n");
    EXPECT_FAILS(ferrule_program_port(program, FERRULE_ROLE_STATE, 0, &port), FERRULE_ERROR_INVALID_ARGUMENT,
                 "no port 0");
    EXPECT_FAILS(ferrule_program_port(program, -1, 0, &port), FERRULE_ERROR_INVALID_ARGUMENT, "`role`");
    EXPECT_FAILS(ferrule_program_port(program, 7, 0, &port), FERRULE_ERROR_UNSUPPORTED, "`role`");

    // An older caller's structure ends sooner.
    port = {offsetof(ferrule_port, rank), nullptr, 99, nullptr, nullptr, 0, 0};
    ASSERT_OK(ferrule_program_port(program, FERRULE_ROLE_INPUT, 0, &port));
    EXPECT_STREQ(port.name, "x");
    EXPECT_EQ(port.rank, 99);
}

TEST_F(CApiRules, TakesOptionsOfOlderAndNewerHeaders) {
    struct {
        ferrule_compile_options known = sized<ferrule_compile_options>();
        std::uint64_t later = 0;
    } options;
    options.known.size = sizeof options;
    ASSERT_OK(ferrule_compile(graph, cpu, &options.known, &program));
    program.reset();
    options.later = 1;
    EXPECT_FAILS(ferrule_compile(graph, cpu, &options.known, &program), FERRULE_ERROR_UNSUPPORTED, "does not know");

    const std::array<const char*, 2> unknown{"nobody", nullptr};
    options.known.preferred_providers = unknown.data();
    options.known.size = sizeof options.known;
    EXPECT_FAILS(ferrule_compile(graph, cpu, &options.known, &program), FERRULE_ERROR_INVALID_ARGUMENT, "nobody");
    options.known.size = offsetof(ferrule_compile_options, preferred_providers);
    ASSERT_OK(ferrule_compile(graph, cpu, &options.known, &program));
    program.reset();
    options.known.flags = 2;
    EXPECT_FAILS(ferrule_compile(graph, cpu, &options.known, &program), FERRULE_ERROR_UNSUPPORTED, "flags");
    options.known.size = 0;
    EXPECT_FAILS(ferrule_compile(graph, cpu, &options.known, &program), FERRULE_ERROR_INVALID_ARGUMENT, "`size`");
}

TEST_F(CApiRules, TurnsFailuresIntoStatusesAndLeavesNoHandle) {
    ferrule_graph* result = graph;
    EXPECT_FAILS(ferrule_load_onnx("absent.onnx", &result), FERRULE_ERROR_FILE, "absent.onnx");
    EXPECT_EQ(result, nullptr);
    EXPECT_FAILS(ferrule_load_onnx_from_memory("not a model", 11, &result), FERRULE_ERROR_FILE, "in memory");
    EXPECT_FAILS(ferrule_load_onnx(nullptr, &result), FERRULE_ERROR_INVALID_ARGUMENT, "`path` is null");
    EXPECT_FAILS(ferrule_compile(graph, nullptr, nullptr, &program), FERRULE_ERROR_INVALID_ARGUMENT, "`device`");
    EXPECT_FAILS(ferrule_compile(graph, cpu, nullptr, nullptr), FERRULE_ERROR_INVALID_ARGUMENT, "null");
    Device absent;
    EXPECT_FAILS(ferrule_device_open("cpu:5", nullptr, &absent), FERRULE_ERROR_DEVICE, "cpu:5");

    Tensor x;
    const std::int64_t huge = std::int64_t{1} << 50;
    EXPECT_FAILS(ferrule_tensor_create(FERRULE_F32, &huge, 1, nullptr, 0, &x), FERRULE_ERROR_OUT_OF_MEMORY, "memory");
    EXPECT_FAILS(ferrule_tensor_create(0, nullptr, 0, nullptr, 0, &x), FERRULE_ERROR_INVALID_ARGUMENT, "`dtype`");
    make({1, 2, 3}, {1, 3}, x);
    float one = 0;
    EXPECT_FAILS(ferrule_tensor_read(x, &one, sizeof one), FERRULE_ERROR_INVALID_ARGUMENT, "12 bytes, not 4");
    ASSERT_OK(ferrule_compile(graph, cpu, nullptr, &program));
    Tensor y;
    EXPECT_FAILS(ferrule_program_call(program, nullptr, &x, 1, &y, 1), FERRULE_ERROR_INVALID_ARGUMENT, "'x'");
    EXPECT_FAILS(ferrule_program_call(program, nullptr, &x, 1, &y, 0), FERRULE_ERROR_INVALID_ARGUMENT, "1 outputs");
}

TEST_F(CApiRules, KeepsToAMemoryBudget) {
    ferrule::Graph layers;
    const Value weights = layers.constant(ferrule::Tensor::from(std::vector<float>(144, 1), {4, 4, 3, 3}));
    layers.output("y", conv(relu(conv(layers.input("x", f32, {1, 4, 32, 32}), weights)), weights));
    graph.reset();
    load(layers, graph);
    auto options = sized<ferrule_compile_options>();
    options.memory_budget = 1;
    EXPECT_FAILS(ferrule_compile(graph, cpu, &options, &program), FERRULE_ERROR_OVER_BUDGET, "budget");
}

TEST_F(CApiRules, NamesNodesToKeepInF32) {
    const std::array<const char*, 2> names{"absent", nullptr};
    auto options = sized<ferrule_compile_options>();
    options.f32_nodes = names.data();
    EXPECT_FAILS(ferrule_compile(graph, cpu, &options, &program), FERRULE_ERROR_INVALID_ARGUMENT, "no node 'absent'");
}

TEST_F(CApiRules, ABackgroundFailureReachesWhoeverAsks) {
    const auto without_shapes = sized<ferrule_plan_options>();
    Compilation compilation;
    ASSERT_OK(ferrule_compilation_start(graph, cpu, nullptr, &without_shapes, &compilation));
    EXPECT_FAILS(ferrule_compilation_program(compilation, &program), FERRULE_ERROR_INVALID_ARGUMENT, "'x'");
}

TEST_F(CApiRules, ACancellationEndsOnlyTheCallsThatWatchIt) {
    std::vector<std::byte> contents = as_onnx(scaling());
    const auto load_model = [](void* user) {
        const auto& bytes = *static_cast<const std::vector<std::byte>*>(user);
        Graph loaded;
        return ferrule_load_onnx_from_memory(bytes.data(), bytes.size(), &loaded);
    };
    Cancellation cancellation;
    ASSERT_OK(ferrule_cancellation_create(&cancellation));
    ASSERT_OK(ferrule_cancellation_watch(cancellation, load_model, &contents));
    ferrule_cancellation_request(cancellation);
    EXPECT_FAILS(ferrule_cancellation_watch(cancellation, load_model, &contents), FERRULE_ERROR_CANCELLED, "cancelled");
    ASSERT_OK(load_model(&contents));
}

TEST_F(CApiRules, ABackgroundCompilationCanBeCancelled) {
    // Compiling this takes far longer than a thread waits for its turn.
    ferrule::Graph chain;
    Value x = chain.input("x", f32, {2});
    for (int i = 0; i < 20'000; ++i) x = sin(x);
    chain.output("y", x);
    graph.reset();
    load(chain, graph);
    Compilation compilation;
    ASSERT_OK(ferrule_compilation_start(graph, cpu, nullptr, nullptr, &compilation));
    ferrule_compilation_cancel(compilation);
    EXPECT_FAILS(ferrule_compilation_program(compilation, &program), FERRULE_ERROR_CANCELLED, "cancelled");
}

TEST_F(CApiRules, EachThreadHasItsOwnErrorCutBetweenLetters) {
    std::string name;
    while (name.size() < 6000) name += "\xE2\x82\xAC";
    for (const std::string& id : {name, "a" + name, "ab" + name}) {
        Device absent;
        EXPECT_FAILS(ferrule_device_open(id.c_str(), nullptr, &absent), FERRULE_ERROR_INVALID_ARGUMENT, "unknown");
        EXPECT_THAT(ferrule_last_error(), testing::EndsWith("\xE2\x82\xAC"));
    }
    std::thread([] { EXPECT_STREQ(ferrule_last_error(), ""); }).join();
}

TEST(CApiDevices, ListsWhatTheLibraryDoes) {
    std::vector<std::string> ids;
    const auto note = [](const char* id, bool /*usable*/, const char* /*detail*/, void* user) {
        static_cast<std::vector<std::string>*>(user)->emplace_back(id);
    };
    ASSERT_OK(ferrule_list_devices(note, &ids));
    EXPECT_EQ(ids.size(), listed_devices().size());
    EXPECT_THAT(ids, testing::Contains("cpu"));
}

}  // namespace
}  // namespace ferrule::test::c
