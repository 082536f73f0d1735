// Every candidate of the templates, not only the one that would win.

#include <algorithm>
#include <set>

#include "base/parallel.hpp"
#include "operators/cases.hpp"
#include "support/one_candidate.hpp"
#include "vulkan/harness.hpp"

namespace ferrule::test {
namespace {

class VulkanTemplates : public Vulkan {
protected:
    void check_candidates(const std::function<void(Sample&)>& build) {
        open("every-candidate");
        const Case entry{"candidates", f16, Kind::contraction, build};
        const Sample sample = entry.sample();
        const std::unique_ptr<device::Provider> templates = backend().make_provider();
        const CompileOptions options{.reproducible = true, .preferred_providers = {"templates"}};
        const DiskCache no_cache;
        ThreadPool workers(2);
        const compiler::Target target{backend(), {{"templates", templates.get()}}, no_cache, workers, options};
        std::set<std::string> variants;
        for (std::size_t rank = 0; rank < 10; ++rank) {
            const CandidateRun run = run_one_candidate(sample.graph(), sample.inputs(), target, rank);
            const auto step = std::ranges::find(run.steps, "templates", &StepInfo::provider);
            ASSERT_NE(step, run.steps.end());
            EXPECT_TRUE(variants.insert(step->variant).second) << step->variant;
            EXPECT_TRUE(matches_reference(entry, sample, {run.output})) << step->variant;
        }
    }
};

TEST_F(VulkanTemplates, AgreeOnANarrowLayerOfJoinedInputs) {
    check_candidates([](Sample& s) {
        const Value x = concat({rescale(s.input({2, 16, 11, 13}), {2, 2}), s.input({2, 5, 22, 26})}, 1);
        s.output(relu(conv(x, s.weights({27, 21, 3, 3}), {.bias = s.constant({27}), .padding = 1})));
    });
}

TEST_F(VulkanTemplates, AgreeOnAThinLayerOfManyTiles) {
    check_candidates(
        [](Sample& s) { s.output(conv(s.input({3, 8, 70, 61}), s.weights({8, 8, 3, 3}), {.padding = 1})); });
}

TEST_F(VulkanTemplates, AgreeOnAStridedAndDilatedLayerInGroups) {
    check_candidates([](Sample& s) {
        s.output(conv(s.input({1, 80, 19, 15}), s.weights({24, 40, 3, 2}),
                      {.strides = {2, 1}, .dilations = {1, 3}, .padding = 2, .groups = 2}));
    });
}

TEST_F(VulkanTemplates, AgreeOnADeepProductOfFewRows) {
    check_candidates(
        [](Sample& s) { s.output(linear(s.input({11, 1000}), s.weights({21, 1000})) + s.input({11, 21})); });
}

}  // namespace
}  // namespace ferrule::test
