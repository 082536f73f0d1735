#include <gmock/gmock.h>

#include "ferrule/ferrule.hpp"
#include "support/allocations.hpp"
#include "support/temporary_folder.hpp"

// Only the CPU's own code is tried: a driver or vendor library in the same process need not survive such a failure.

namespace ferrule::test {
namespace {

/// From a model's file to a result's file, one action at a time. An action that throws is tried again.
class Journey {
public:
    explicit Journey(const std::filesystem::path& folder) : folder_(&folder) {}

    static void prepare(const std::filesystem::path& folder) {
        Graph graph;
        const Value weights = graph.constant(Tensor::from(std::vector<float>{1, 2, 3, 4}, {2, 2}));
        graph.output("y", cumsum(relu(matmul(graph.input("x", f32, {"n", 2}), weights)), 1));
        save_onnx(folder / "model.onnx", graph);
        save_tensor(folder / "x.npy", Tensor::from(std::vector<float>{1, 2}, {1, 2}));
    }

    void advance() {
        if (!device_) device_ = Device::open("cpu", {.threads = 2, .cache_folder = std::nullopt});
        if (!graph_) graph_ = load_onnx(*folder_ / "model.onnx");
        if (!program_) program_ = compile(*graph_, *device_, {.reproducible = true, .disabled_providers = {"onednn"}});
        if (!input_) input_ = load_tensor(*folder_ / "x.npy");
        if (!output_) output_ = (*program_)(*input_)[0];
        save_tensor(*folder_ / "y.npy", *output_);
    }

private:
    const std::filesystem::path* folder_;
    std::optional<Device> device_;
    std::optional<Graph> graph_;
    std::optional<Program> program_;
    std::optional<Tensor> input_;
    std::optional<Tensor> output_;
};

/// False if the journey had to be taken up again.
bool travel(const std::filesystem::path& folder, std::uint64_t successes) {
    Journey journey(folder);
    try {
        const FailingAllocation failure(successes);
        journey.advance();
        return true;
    } catch (const std::bad_alloc&) {
        journey.advance();
        return false;
    }
}

TEST(HostMemory, AFailedAllocationLeaksNothingAndCanBeTriedAgain) {
    const TemporaryFolder folder;
    Journey::prepare(folder.path());
    // The first journey also loads the module and fills tables that stay.
    Journey(folder.path()).advance();
    const std::uint64_t before = allocations_on_all_threads();
    Journey(folder.path()).advance();
    const std::uint64_t count = allocations_on_all_threads() - before;

    std::uint64_t failures = 0;
    for (std::uint64_t successes = 0; successes < count; ++successes) {
        std::filesystem::remove(folder.path() / "y.npy");
        const std::uint64_t live = live_allocations();
        failures += travel(folder.path(), successes) ? 0 : 1;
        const std::uint64_t leaked = live_allocations() - live;
        ASSERT_EQ(leaked, 0) << "allocation " << successes;
        ASSERT_THAT(load_tensor(folder.path() / "y.npy").to_doubles(), testing::ElementsAre(7, 17));
    }
    EXPECT_GT(failures, count * 9 / 10);
    EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 3);
}

}  // namespace
}  // namespace ferrule::test
