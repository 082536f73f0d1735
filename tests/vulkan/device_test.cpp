#include <chrono>
#include <map>
#include <numeric>
#include <thread>

#include "backends/awkward_names.hpp"
#include "support/allocations.hpp"
#include "support/errors.hpp"
#include "support/temporary_folder.hpp"
#include "vulkan/harness.hpp"

namespace ferrule::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::int32_t> counting(std::size_t count, std::int32_t first = 0) {
    std::vector<std::int32_t> numbers(count);
    std::iota(numbers.begin(), numbers.end(), first);
    return numbers;
}

std::vector<std::int32_t> fetch(device::Backend& backend, const device::Binding& source, std::size_t count) {
    std::vector<std::int32_t> numbers(count);
    backend.download(source, std::as_writable_bytes(std::span(numbers)));
    return numbers;
}

std::vector<std::int32_t> elements(const Tensor& tensor) {
    const auto access = tensor.read<std::int32_t>();
    return {access.span().begin(), access.span().end()};
}

Graph running_total_of_triples() {
    Graph graph;
    graph.output("y", cumsum(graph.input("x", i32, {"n"}) * 3, 0));
    return graph;
}

// ./dev asks for validation, so there a missing driver or layer fails instead of skipping every other test.
TEST(VulkanValidation, TurnsAMisuseIntoAnError) {
    if (environment_variable("FERRULE_VULKAN_TEST").value_or("").find("validate") == std::string::npos) {
        GTEST_SKIP() << "FERRULE_VULKAN_TEST does not hold 'validate'";
    }
    const Device device = Device::open("vulkan");
    device::Backend& backend = runtime::DeviceState::of(device)->backend();
    // The error comes while the copy is recorded, so the device never sees it.
    EXPECT_ERROR(DeviceError, "VUID-vkCmdCopyBuffer", fetch(backend, {backend.allocate(4), std::size_t{1} << 40U}, 1));
    backend.synchronize();
}

TEST_F(Vulkan, RefusesAnUnknownSwitch) {
    EXPECT_ERROR(DeviceError, "holds 'fast'", open("fast"));
}

TEST_F(Vulkan, SaysWhenTensorCoresAreOff) {
    open("no-cooperative-matrix");
    EXPECT_THAT(device().info().detail, HasSubstr("tensor cores are off: "));
}

TEST_F(Vulkan, CopiesMoreThanTheStagingMemoryHolds) {
    const std::vector<std::int32_t> numbers = counting(9'000'001);
    const device::Binding target{backend().allocate((numbers.size() * 4) + 256), 256};
    backend().upload(std::as_bytes(std::span(numbers).first(3)), target);
    backend().upload(std::as_bytes(std::span(numbers)), target);
    EXPECT_TRUE(fetch(backend(), target, numbers.size()) == numbers);
}

TEST_F(Vulkan, HoldsMoreBuffersThanADriverMustAllocate) {
    std::vector<device::Binding> buffers(5000);
    for (std::size_t i = 0; i < buffers.size(); ++i) buffers[i].buffer = backend().allocate(i % 3 * 300);
    // The gaps are filled again, with other sizes.
    for (std::size_t i = 0; i < buffers.size(); i += 7) buffers[i] = buffers[i + 1] = {};
    std::vector<int> marked;
    for (int i = 0; i < std::ssize(buffers); ++i) {
        if (buffers[i].buffer && i % 3 == 0) continue;
        if (!buffers[i].buffer) buffers[i].buffer = backend().allocate(300 + (i % 5 * 100));
        if (i > 400) continue;
        const std::vector<std::int32_t> mark = counting(75, i);
        backend().upload(std::as_bytes(std::span(mark)), buffers[i]);
        marked.push_back(i);
    }
    for (const int i : marked) ASSERT_EQ(fetch(backend(), buffers[i], 75), counting(75, i));
}

TEST_F(Vulkan, FreeingABufferAllocatesNothing) {
    device::Transfers& transfers = *runtime::DeviceState::of(device())->timeline().transfers();
    std::vector<std::shared_ptr<device::Buffer>> buffers;
    for (int i = 0; i < 100; ++i) {
        buffers.push_back(backend().allocate(1000));
        buffers.push_back(transfers.allocate_for_upload(1000));
    }
    EXPECT_EQ(count_allocations([&] { buffers.clear(); }), 0);
}

TEST_F(Vulkan, StaysUsableAfterAnAllocationThatIsTooLarge) {
    open("minimum-limits");
    EXPECT_ERROR(OutOfMemory, "can allocate in one piece", backend().allocate((std::size_t{1} << 30U) + 1));
    EXPECT_THAT(elements(compile(running_total_of_triples(), device())(Tensor::from(counting(3)))[0]),
                ElementsAre(0, 3, 9));
}

TEST_F(Vulkan, GivesEachCallItsOwnResultFromManyThreads) {
    const Program program = compile(running_total_of_triples(), device());
    constexpr int count = 5000;
    std::vector<std::jthread> threads;
    for (int thread = 0; thread < 8; ++thread) {
        threads.emplace_back([&, thread] {
            // No result is read until all are submitted, so the table of addresses changes under pending work.
            std::vector<Tensor> results;
            for (int call = 0; call < 5; ++call)
                results.push_back(program(Tensor::from(counting(count, thread * call)))[0]);
            for (int call = 0; call < 5; ++call) {
                EXPECT_EQ(elements(results[call]).back(), 3 * ((count * (count - 1) / 2) + (count * thread * call)));
            }
        });
    }
}

TEST_F(Vulkan, KeepsAResultAfterItsProgramAndDeviceHaveGone) {
    const Tensor result = compile(running_total_of_triples(), Device::open("vulkan", {.cache_folder = std::nullopt}))(
        Tensor::from(counting(3, 1)))[0];
    EXPECT_THAT(elements(result), ElementsAre(3, 9, 18));
}

TEST_F(Vulkan, TimesEachRun) {
    const Program program = compile(running_total_of_triples(), device());
    const Plan plan = program.plan({{"x", {100'000}}});
    const auto start = std::chrono::steady_clock::now();
    const std::vector<double> milliseconds = plan.time({Tensor::from(counting(100'000))}, 3);
    const std::chrono::duration<double, std::milli> waited = std::chrono::steady_clock::now() - start;
    EXPECT_THAT(milliseconds, testing::AllOf(testing::SizeIs(3), testing::Each(testing::Gt(0))));
    EXPECT_LT(std::accumulate(milliseconds.begin(), milliseconds.end(), 0.0), waited.count());
}

TEST_F(Vulkan, TakesShadersFromTheCacheUnlessItIsDamaged) {
    const TemporaryFolder folder;
    const auto run = [&] {
        open({}, {.cache_folder = folder.path()});
        EXPECT_THAT(elements(compile(running_total_of_triples(), device())(Tensor::from(counting(3)))[0]),
                    ElementsAre(0, 3, 9));
        std::map<std::filesystem::path, std::filesystem::file_time_type> written;
        for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
            written[entry.path()] = entry.last_write_time();
        }
        return written;
    };
    const auto first = run();
    EXPECT_EQ(first.size(), 2) << "one shader's SPIR-V and its pipeline";
    EXPECT_TRUE(run() == first);
    for (const auto& [path, time] : first) std::filesystem::resize_file(path, file_size(path) - 5);
    EXPECT_FALSE(run() == first);
}

// A shader's whole text is its key in the cache, so any difference would add a file.
TEST_F(Vulkan, WritesTheSameShadersWhateverAModelsNames) {
    const TemporaryFolder folder;
    const auto files_after = [&](const std::string& name) {
        open({}, {.cache_folder = folder.path()});
        const Program program =
            compile(graph_named(name), device(), {.reproducible = true, .preferred_providers = {"ferrule"}});
        EXPECT_THAT(program(Tensor::from(std::vector<float>(32, 1), {1, 2, 4, 4}))[0].to_doubles(),
                    ElementsAre(400, 400, 400, 200));
        return std::distance(std::filesystem::directory_iterator(folder.path()), {});
    };
    const auto plain = files_after("plain");
    EXPECT_GE(plain, 6);
    EXPECT_EQ(files_after(awkward_name), plain);
}

}  // namespace
}  // namespace ferrule::test
