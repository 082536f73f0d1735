// `./dev threads` runs these under ThreadSanitizer.

#include <atomic>
#include <future>

#include "runtime/programs.hpp"

namespace ferrule::test {
namespace {

constexpr int thread_count = 8;

void on_every_thread(const std::function<void(int)>& work) {
    std::vector<std::future<void>> threads;
    threads.reserve(thread_count);
    for (int thread = 0; thread < thread_count; ++thread)
        threads.push_back(std::async(std::launch::async, work, thread));
    for (std::future<void>& thread : threads) thread.get();
}

void fill(const Tensor& tensor, int value) {
    const Access<float> access = tensor.overwrite<float>();
    std::ranges::fill(access.span(), static_cast<float>(value));
}

class Threads : public DeviceTest {
protected:
    /// ThreadSanitizer cannot see how OpenMP's threads meet, so the CPU gets a team of one.
    static Device open() { return Device::open(GetParam().id, {.threads = 1, .cache_folder = std::nullopt}); }
};

TEST_P(Threads, EightShareOneProgramEachWithItsOwnState) {
    Graph graph;
    const Value total = graph.state("total", Tensor::zeros(f32, {}));
    const Value x = graph.input("x", f32, {"n"});
    const Value next = total + (sum(x) * graph.parameter("gain", Tensor::from(std::vector{1.0F}, {})));
    graph.update(total, next);
    graph.output("y", x + next);
    const Device shared = open();
    const Program program = compile(graph, shared);

    std::atomic<int> callbacks = 0;
    shared.start_trace();
    on_every_thread([&](int thread) {
        // Small and large calls take different ways, and so do their transfers.
        const std::int64_t size = thread % 2 == 0 ? 5 : 20'000;
        const Label label(thread % 2 == 0 ? "small" : "large");
        const State state(program);
        state.set("gain", Tensor::from(std::vector{static_cast<float>(thread)}, {}));
        const Tensor input = Tensor::zeros(f32, {size});
        const Tensor output = Tensor::zeros(f32, {size}, shared);
        std::int64_t wanted = 0;
        for (int round = 0; round < 12; ++round) {
            fill(input, round);
            wanted += size * round * thread;
            program.run(state, {input}, {output}).then([&] { ++callbacks; });
            if (round % 3 != 2) continue;
            output.prefetch_to_host();
            EXPECT_EQ(output.read<float>()[size - 1], wanted + round) << thread << " " << round;
        }
        EXPECT_EQ(state.get("total").read<float>()[0], wanted);
        EXPECT_GE(shared.statistics().launches, 12);
    });
    EXPECT_GE(shared.stop_trace().size(), thread_count * 12);
    shared.synchronize();
    EXPECT_EQ(callbacks, thread_count * 12);
    EXPECT_EQ(shared.statistics().labels.at("small").launches, thread_count * 6);
    EXPECT_EQ(shared.statistics().plans_compiled, 2);
}

TEST_P(Threads, TheyShareAnInputOverTwoDevicesAndFillPartsOfOneOutput) {
    constexpr std::int64_t part = 20'001;
    const std::array programs{doubler(open()), doubler(open())};
    const Tensor x = programs[0](counting({thread_count * part}))[0];
    const Tensor y = Tensor::zeros(f32, x.shape());
    on_every_thread([&](int thread) {
        const auto own = [&](const Tensor& tensor) { return tensor.slice(0, thread * part, (thread + 1) * part); };
        programs[0].run(programs.at(thread % 2)(own(x)), {own(y)});
        EXPECT_EQ(x.read<float>()[thread], 2 * thread);
    });
    for (std::int64_t i = 0; i < y.size(); i += 997) EXPECT_EQ(y.read<float>()[i], 8 * i);
}

TEST_P(Threads, ACallThatMeetsAHostWriteFailsOrSeesAllOfIt) {
    const Program program = doubler(open());
    const Tensor x = Tensor::zeros(f32, {20'000});
    program(x);
    on_every_thread([&](int thread) {
        for (int round = 0; round < 20; ++round) {
            if (thread == 0) {
                fill(x, round);
                continue;
            }
            try {
                const Access<const float> y = program(x)[0].read<float>();
                EXPECT_EQ(y[0], y[19'999]);
            } catch (const InvalidArgument& error) {
                EXPECT_THAT(error.what(), testing::HasSubstr("write access open"));
            }
        }
    });
}

ON_EVERY_DEVICE(Threads);

}  // namespace
}  // namespace ferrule::test
