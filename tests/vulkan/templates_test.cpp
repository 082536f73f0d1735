// Every candidate of the templates, not only the one that would win.

#include <algorithm>
#include <set>

#include "base/parallel.hpp"
#include "base/shape.hpp"
#include "compiler/compile.hpp"
#include "operators/cases.hpp"
#include "ops/graph_access.hpp"
#include "vulkan/harness.hpp"

namespace ferrule::test {
namespace {

/// Passes on only one of another provider's candidates for each problem.
class Picky final : public device::Provider {
public:
    Picky(device::Provider& provider, std::size_t rank) : provider_(provider), rank_(rank) {}

    std::string description() const override { return provider_.description(); }
    std::vector<device::Candidate> propose(const kernel::Contraction& problem) override {
        return {provider_.propose(problem).at(rank_)};
    }

private:
    device::Provider& provider_;
    std::size_t rank_;
};

/// The outputs and the temporary memory start as NaN.
std::vector<HostArray> launch(device::Backend& backend, const device::Plan& plan, const Sample& sample) {
    std::vector<device::Binding> bindings;
    const auto bind = [&](std::span<const std::byte> bytes) {
        bindings.push_back({backend.allocate(bytes.size())});
        backend.upload(bytes, bindings.back());
    };
    for (const HostArray& input : sample.inputs()) bind(input.bytes());
    std::vector bytes(element_count(plan.output_shapes[0]) * size_of(sample.dtype()), std::byte{0xFF});
    bind(bytes);
    const device::Binding output = bindings.back();
    bind(std::vector(plan.temporary_bytes, std::byte{0xFF}));
    bindings.insert(bindings.end(), plan.weights.begin(), plan.weights.end());
    backend.record(plan.steps)->launch(bindings);
    backend.download(output, bytes);
    return {HostArray(sample.dtype(), plan.output_shapes[0], std::move(bytes))};
}

class VulkanTemplates : public Vulkan {
protected:
    void check_candidates(const std::function<void(Sample&)>& build) {
        open("every-candidate");
        const Case entry{"candidates", f16, Kind::contraction, build};
        const Sample sample = entry.sample();
        std::vector<compiler::InputLayout> layouts;
        for (const HostArray& input : sample.inputs()) layouts.push_back({input.shape(), dense_strides(input.shape())});
        const std::unique_ptr<device::Provider> templates = backend().make_provider();
        const CompileOptions options{.reproducible = true, .preferred_providers = {"picky"}};
        const DiskCache no_cache;
        ThreadPool workers(2);
        std::set<std::string> variants;
        for (std::size_t rank = 0; rank < 10; ++rank) {
            Picky picky(*templates, rank);
            compiler::WeightCache weights;
            const device::Plan plan =
                compiler::compile_plan(detail::GraphAccess::state(sample.graph())->graph, layouts,
                                       {backend(), {{"picky", &picky}}, no_cache, workers, options}, weights);
            const auto step = std::ranges::find(plan.descriptions, "picky", &StepInfo::provider);
            ASSERT_NE(step, plan.descriptions.end());
            EXPECT_TRUE(variants.insert(step->variant).second) << step->variant;
            EXPECT_TRUE(matches_reference(entry, sample, launch(backend(), plan, sample))) << step->variant;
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
