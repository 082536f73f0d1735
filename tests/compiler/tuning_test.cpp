#include <atomic>
#include <fstream>

#include "base/parallel.hpp"
#include "ferrule/ops.hpp"
#include "runtime/program_state.hpp"
#include "support/devices.hpp"
#include "support/evaluation.hpp"
#include "support/temporary_folder.hpp"

namespace ferrule::test {
namespace {

/// Offers two candidates that only timing can tell apart, and counts how many are built.
class Twins : public device::Provider {
public:
    explicit Twins(device::Backend& backend) : backend_(backend) {}

    std::string description() const override { return "twins"; }
    std::vector<device::Candidate> propose(const kernel::Contraction& problem) override {
        std::vector<device::Candidate> candidates(2);
        for (device::Candidate& candidate : candidates) {
            candidate.variant = &candidate == candidates.data() ? "first" : "second";
            candidate.estimated_seconds = 1e-3;
            candidate.build = [this, kernel = as_kernel(problem)] {
                ++builds;
                return backend_.compile(kernel);
            };
        }
        return candidates;
    }

    std::atomic<int> builds = 0;

private:
    device::Backend& backend_;
};

TEST(TuningCache, SparesTheContestAndADamagedOneOnlyCostsTime) {
    const Device device = open_uncached("cpu");
    Graph graph;
    const Value x = graph.input("x", f32, {8, 32});
    graph.output("y", matmul(x, graph.input("w", f32, {32, 16})));
    const std::vector<compiler::InputLayout> inputs{{{8, 32}, {32, 1}}, {{32, 16}, {16, 1}}};
    const TemporaryFolder folder;
    const auto builds = [&] {
        device::Backend& backend = runtime::DeviceState::of(device)->backend();
        Twins twins(backend);
        const DiskCache cache(folder.path());
        ThreadPool workers(1);
        const CompileOptions options{.preferred_providers = {"twins"}};
        compiler::WeightCache packed;
        const device::Plan made = compile_plan(detail::GraphAccess::state(graph)->graph, inputs,
                                               {backend, {{"twins", &twins}}, cache, workers, options}, packed);
        EXPECT_THAT(made.descriptions, testing::Contains(testing::Field(&StepInfo::provider, "twins")));
        return twins.builds.load();
    };
    EXPECT_GE(builds(), 2);
    EXPECT_EQ(builds(), 1);
    for (const auto& entry : std::filesystem::directory_iterator(folder.path())) {
        std::ofstream(entry.path(), std::ios::app) << "damage";
    }
    EXPECT_GE(builds(), 2);
    EXPECT_EQ(builds(), 1);
}

}  // namespace
}  // namespace ferrule::test
