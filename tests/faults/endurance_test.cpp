#include <filesystem>

#include <malloc.h>

#include "base/system.hpp"
#include "ferrule/ops.hpp"
#include "ferrule/program.hpp"
#include "support/devices.hpp"
#include "support/temporary_folder.hpp"

namespace ferrule::test {
namespace {

struct Holdings {
    explicit Holdings(const Device& device) : device_bytes(device.statistics().memory_bytes) {}

    static std::ptrdiff_t entries(const char* folder) {
        return std::distance(std::filesystem::directory_iterator(folder), {});
    }

    std::uint64_t device_bytes;
    std::size_t heap_bytes = mallinfo2().uordblks + mallinfo2().hblkhd;
    std::ptrdiff_t files = entries("/proc/self/fd");
    std::ptrdiff_t threads = entries("/proc/self/task");
};

class Endurance : public DeviceTest {
protected:
    void SetUp() override {
        DeviceTest::SetUp();
        if (GetParam().id != "cpu" && !environment_variable("FERRULE_LONG_TESTS"))
            GTEST_SKIP() << "set FERRULE_LONG_TESTS";
    }

    static Program two_layers(const Device& device) {
        Graph graph;
        const Value weights = graph.constant(Tensor::from(std::vector<float>(64, 0.125F), {8, 8}));
        graph.output("y", softmax(matmul(graph.input("x", f32, {4, 8}), weights)));
        return compile(graph, device, {.reproducible = true});
    }

    void run_once(const Program& program) const { ASSERT_EQ(program(input_)[0].read<float>()[0], 0.125F); }

    /// A thousand rounds or more first fill pools and caches: CUDA's driver, for one, doubles a block of 16 KiB in the
    /// second hundred compilations. A leak of one small block each time would be far more than the slack.
    /// Blocks that glibc caches for each thread count as in use, unless GLIBC_TUNABLES=glibc.malloc.tcache_count=0.
    static void expect_flat(const Device& device, int times, std::size_t slack_bytes,
                            const std::function<void()>& once) {
        for (int i = 0; i < std::max(times / 10, 1'000); ++i) once();
        const Holdings before(device);
        for (int i = 0; i < times; ++i) once();
        const Holdings after(device);
        EXPECT_EQ(after.device_bytes, before.device_bytes);
        EXPECT_LE(after.heap_bytes, before.heap_bytes + slack_bytes);
        EXPECT_EQ(after.files, before.files);
        EXPECT_LE(after.threads, before.threads);
    }

private:
    Tensor input_ = Tensor::zeros(f32, {4, 8});
};

TEST_P(Endurance, ReplaysLeaveMemoryAndHandlesFlat) {
    const Program program = two_layers(device());
    expect_flat(device(), 100'000, 100'000, [&] { run_once(program); });
}

TEST_P(Endurance, CompilingAndDestroyingLeavesThemFlat) {
    // NVRTC itself keeps some bytes of each compilation, so CUDA gets the cache that an application has by default.
    const TemporaryFolder cache;
    const Device compiler =
        GetParam().id.starts_with("cuda") ? Device::open(GetParam().id, {.cache_folder = cache.path()}) : device();
    expect_flat(compiler, 1'000, 16'000, [&] { run_once(two_layers(compiler)); });
}

ON_EVERY_DEVICE(Endurance);

}  // namespace
}  // namespace ferrule::test
