// What could take the application down on the CPU: its pool, its queue, OpenMP and oneDNN.

#include <new>

#include "backends/cpu/executable.hpp"
#include "backends/cpu_harness.hpp"
#include "ferrule/ferrule.hpp"
#include "kernel/filter_gradient.hpp"
#include "support/allocations.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace ferrule::cpu_test {
namespace {

std::vector<float> floats_of(const Tensor& tensor) {
    const auto access = tensor.read<float>();
    return {access.span().begin(), access.span().end()};
}

Tensor ones_of(const Shape& shape) {
    return Tensor::from(std::vector<float>(element_count(shape), 1), shape);
}

TEST(CpuFaults, FreeingABufferAllocatesNothing) {
    const auto backend = open_cpu();
    std::shared_ptr<device::Buffer> buffer = backend->allocate(1000);
    EXPECT_EQ(test::count_allocations([&] { buffer.reset(); }), 0);
}

class Starved final : public cpu::Executable {
public:
    bool uses_team() const override { return false; }
    void run(const cpu::Context& /*context*/) const override { throw std::bad_alloc(); }
};

TEST(CpuFaults, AStepThatThrowsLosesTheDeviceAndNothingMore) {
    EXPECT_ERROR(DeviceError, "must be opened anew", run(*open_cpu(), std::make_shared<Starved>(), {{1}}));
}

TEST(CpuFaults, VastPaddingIsNeverCopied) {
    constexpr std::int64_t vast = std::int64_t{1} << 24;
    Graph graph;
    const Value taps = graph.constant(Tensor::from(std::vector<float>{1, 2, 3, 4, 5, 6, 7, 8, 9}, {1, 1, 3, 3}));
    graph.output("y", conv(graph.input("x", f32, {1, 1, 2, 2}), taps, {.dilations = {vast}, .padding = vast}));
    const Program program = compile(graph, test::open_uncached("cpu"), {.preferred_providers = {"ferrule"}});
    EXPECT_THAT(floats_of(program(ones_of({1, 1, 2, 2}))[0]), testing::ElementsAre(5, 5, 5, 5));
}

class OneDnn : public testing::Test {
protected:
    void SetUp() override {
        try {
            provider = device::load_provider_module("onednn").open(*backend);
        } catch (const DeviceError& error) {
            GTEST_SKIP() << error.what();
        }
    }

    std::shared_ptr<device::Backend> backend = open_cpu(2);
    std::unique_ptr<device::Provider> provider;
};

TEST_F(OneDnn, StaysInItsWorkspaceForAStridedPointwiseFilter) {
    const kernel::SpatialAxis axis{.input = 16, .output = 8, .stride = 2};
    for (const std::int64_t channels : {1, 4, 7, 12, 16, 20}) {
        const kernel::FilterGradient problem{2, channels, 16, {axis, axis}, f32, false, 0, 1, 2};
        const Buffers buffers{std::vector<float>(element_count(problem.input_extents()), 1),
                              std::vector<float>(element_count(problem.gradient_extents()), 1),
                              std::vector<float>(element_count(problem.result_extents()), NAN)};
        const std::vector<device::Candidate> candidates = provider->propose_filter_gradient(problem);
        EXPECT_TRUE(channels >= 16 || candidates.empty());
        for (const device::Candidate& candidate : candidates)
            EXPECT_THAT(run(*backend, candidate.build(), buffers)[2], testing::Each(2 * 8 * 8));
    }
}

TEST_F(OneDnn, ServesACallerInsideAParallelRegion) {
    const Shape x{2, 16, 6, 6};
    const Shape gradient{2, 16, 4, 4};
    Graph graph;
    const Value image = graph.input("x", f32, {2, 16, 6, 6});
    graph.output("y", conv_filter_gradient(graph.input("gradient", f32, {2, 16, 4, 4}), image, {3, 3}));
    const Device device = Device::open("cpu", {.threads = 2, .cache_folder = std::nullopt});
    const Program program = compile(graph, device, {.reproducible = true, .preferred_providers = {"onednn"}});
    if (std::ranges::count(program.plan().steps(), "onednn", &StepInfo::provider) == 0)
        GTEST_SKIP() << "this oneDNN does not take the problem";
    const auto sums = [&] { return floats_of(program(ones_of(x), ones_of(gradient))[0]); };
    // A plan that has once been quick runs on its caller's thread.
    for (int i = 0; i < 20; ++i) sums();
    std::vector<float> found;
#pragma omp parallel num_threads(2)
#pragma omp single
    found = sums();
    EXPECT_EQ(found, std::vector<float>(element_count({16, 16, 3, 3}), 2 * 4 * 4));
}

}  // namespace
}  // namespace ferrule::cpu_test
