#include "ferrule/cancellation.hpp"

#include <chrono>
#include <thread>

#include "ferrule/ops.hpp"
#include "ferrule/program.hpp"
#include "support/devices.hpp"

namespace ferrule::test {
namespace {

TEST(Cancelling, EndsACompileAndLeavesTheProgramUsable) {
    Graph graph;
    graph.output("y", abs(graph.input("x", f32, {"n"})));
    const Program program = compile(graph, open_uncached("cpu"));
    const Tensor x = Tensor::from(std::vector<float>{-2});
    const std::atomic<bool> wanted = true;
    {
        const Cancellation scope(wanted);
        EXPECT_THROW(program(x), Cancelled);
    }
    EXPECT_EQ(program(x)[0].to_doubles(), std::vector{2.0});
}

TEST(Cancelling, NeverWaitsForVastWorkToBeTimed) {
    // One run has 3.5e13 operations: more than a minute on a core.
    Graph graph;
    graph.output("y", conv(graph.input("x", f32, {1, 64, 1086, 1086}), graph.input("w", f32, {64, 64, 63, 63})));
    const auto start = std::chrono::steady_clock::now();
    compile(graph, Device::open("cpu", {.threads = 1, .cache_folder = std::nullopt})).plan();
    EXPECT_LT(std::chrono::steady_clock::now() - start, std::chrono::seconds(30));
}

TEST(Cancelling, TouchesNoOtherThread) {
    const std::atomic<bool> wanted = true;
    const Cancellation scope(wanted);
    std::thread([] { EXPECT_NO_THROW(Cancellation::check()); }).join();
    EXPECT_THROW(Cancellation::check(), Cancelled);
}

}  // namespace
}  // namespace ferrule::test
