#include "support/one_candidate.hpp"

#include "base/shape.hpp"
#include "ops/graph_access.hpp"

namespace ferrule::test {
namespace {

/// Passes on one of another provider's candidates.
class OneCandidate final : public device::Provider {
public:
    OneCandidate(device::Provider& provider, std::size_t position) : provider_(provider), position_(position) {}

    std::string description() const override { return provider_.description(); }
    std::vector<device::Candidate> propose(const kernel::Contraction& problem) override {
        return pick(provider_.propose(problem));
    }
    std::vector<device::Candidate> propose_chain(const kernel::Chain& chain) override {
        return pick(provider_.propose_chain(chain));
    }
    std::vector<device::Candidate> propose_attention(const kernel::Attention& problem) override {
        return pick(provider_.propose_attention(problem));
    }

private:
    std::vector<device::Candidate> pick(std::vector<device::Candidate> all) const {
        if (all.empty()) return all;
        return {all[position_ % all.size()]};
    }

    device::Provider& provider_;
    std::size_t position_;
};

HostArray launch(device::Backend& backend, const device::Plan& plan, std::span<const HostArray> inputs, DType dtype) {
    std::vector<device::Binding> bindings;
    const auto bind = [&](std::span<const std::byte> bytes) {
        bindings.push_back({backend.allocate(bytes.size())});
        backend.upload(bytes, bindings.back());
    };
    for (const HostArray& input : inputs) bind(input.bytes());
    std::vector output(element_count(plan.output_shapes[0]) * size_of(dtype), std::byte{0xFF});
    bind(output);
    bind(std::vector(plan.temporary_bytes, std::byte{0xFF}));
    bindings.insert(bindings.end(), plan.weights.begin(), plan.weights.end());
    backend.record(plan.steps)->launch(bindings);
    backend.download(bindings[inputs.size()], output);
    return {dtype, plan.output_shapes[0], std::move(output)};
}

}  // namespace

CandidateRun run_one_candidate(const Graph& graph, std::span<const HostArray> inputs, compiler::Target target,
                               std::size_t position) {
    OneCandidate provider(*target.providers.at(0).provider, position);
    target.providers[0].provider = &provider;
    std::vector<compiler::InputLayout> layouts;
    for (const HostArray& input : inputs) layouts.push_back({input.shape(), dense_strides(input.shape())});
    const ir::Graph& source = detail::GraphAccess::state(graph)->graph;
    compiler::WeightCache weights;
    const device::Plan plan = compile_plan(source, layouts, target, weights);
    return {launch(target.backend, plan, inputs, source.type(source.outputs()[0].value).dtype), plan.descriptions};
}

}  // namespace ferrule::test
