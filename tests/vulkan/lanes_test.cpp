// Copies in queues of their own. A device without copy engines takes the same path through "copy-lanes".

#include <algorithm>

#include "vulkan/harness.hpp"

namespace ferrule::test {
namespace {

/// Large enough to go through pinned memory.
constexpr std::int64_t copied_length = 50'000;

Program compile_doubling(const Device& device) {
    Graph graph;
    graph.output("y", graph.input("x", f32, {copied_length}) * 2);
    return compile(graph, device);
}

bool holds_only(const Tensor& tensor, float value) {
    const Access<const float> access = tensor.read<float>();
    return std::ranges::count(access.span(), value) == tensor.size();
}

TEST_F(Vulkan, CopiesAndWorkWaitForEachOther) {
    open("copy-lanes");
    const Program twice = compile_doubling(device());
    const Tensor x = Tensor::zeros(f32, {copied_length}, device());
    const Tensor y = Tensor::zeros(f32, {copied_length}, device());
    device().start_trace();
    for (const float value : {1.0F, 2.0F, 3.0F}) {
        {
            const Access<float> access = x.overwrite<float>();
            std::ranges::fill(access.span(), value);
        }
        const Event uploaded = x.prefetch(device());
        const Event computed = twice.run({x}, {y});
        y.prefetch_to_host();
        twice.run({y}, {x});
        EXPECT_NE(uploaded.native().handle, computed.native().handle);
        EXPECT_TRUE(holds_only(y, 2 * value));
        EXPECT_TRUE(holds_only(x, 4 * value));
    }
    const Trace trace = device().stop_trace();
    EXPECT_EQ(std::ranges::count(trace, "uploads", &TraceSpan::track), 3);
    EXPECT_EQ(std::ranges::count(trace, "downloads", &TraceSpan::track), 6);
}

TEST_F(Vulkan, AnUploadSparesMemoryThatWorkStillReads) {
    open("copy-lanes");
    const Program twice = compile_doubling(device());
    std::vector<Tensor> results;
    results.reserve(40);
    for (int i = 0; i < 40; ++i)
        results.push_back(twice(Tensor::from(std::vector(copied_length, static_cast<float>(i))))[0]);
    for (int i = 0; i < 40; ++i) EXPECT_TRUE(holds_only(results[i], static_cast<float>(2 * i))) << i;
}

TEST_F(Vulkan, ACopyOvertakesWork) {
    const Tensor x = Tensor::zeros(f32, {copied_length});
    const Tensor earlier = compile_doubling(device())(x)[0];
    if (x.prefetch(device()).native().handle == earlier.ready().native().handle ||
        device().info().detail.find("in software") != std::string::npos) {
        GTEST_SKIP() << "the device has no queue that only copies";
    }
    Graph graph;
    const Value matrix = graph.input("x", f32, {4096, 4096});
    graph.output("y", matmul(matrix, matrix));
    const Program product = compile(graph, device(), {.reproducible = true});
    const std::vector input{Tensor::zeros(f32, {4096, 4096}, device())};
    const std::vector<Tensor> output = product(input);
    const Tensor later = Tensor::zeros(f32, {copied_length});

    Event work;
    for (int i = 0; i < 100; ++i) work = product.run(input, output);
    later.prefetch(device()).wait();
    earlier.prefetch_to_host().wait();
    EXPECT_FALSE(work.done());
}

}  // namespace
}  // namespace ferrule::test
