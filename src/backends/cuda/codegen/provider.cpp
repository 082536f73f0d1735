#include "backends/cuda/codegen/templates.hpp"
#include "base/dtype.hpp"

namespace ferrule::cuda {
namespace {

class TemplateProvider final : public device::Provider {
public:
    TemplateProvider(const Chip& chip, Loader load) : chip_(chip), load_(std::move(load)) {}

    std::string description() const override {
        return chip_.has_wgmma() ? "tensor-core templates on wgmma" : "tensor-core templates on mma.sync";
    }

    std::vector<device::Candidate> propose(const kernel::Contraction& problem) override {
        // A depthwise convolution would leave nearly all of every tile empty.
        if (!is_float(problem.operand_type) ||
            (problem.groups > 1 && problem.in_channels == 1 && !problem.spatial.empty()))
            return {};
        const auto shared = std::make_shared<const kernel::Contraction>(problem);
        std::vector<device::Candidate> candidates;
        for (Draft& draft : (is_half(problem.operand_type) ? draft_tensor_core : draft_plain_gemm)(shared, chip_)) {
            candidates.push_back({std::move(draft.variant), draft.estimated_seconds, std::move(draft.packing),
                                  [this, write = std::move(draft.write)] { return load_({{write()}}); }});
        }
        return candidates;
    }

private:
    Chip chip_;
    Loader load_;
};

}  // namespace

std::unique_ptr<device::Provider> make_template_provider(const Chip& chip, Loader load) {
    return std::make_unique<TemplateProvider>(chip, std::move(load));
}

}  // namespace ferrule::cuda
