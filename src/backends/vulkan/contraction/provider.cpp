#include "backends/vulkan/contraction/provider.hpp"

namespace ferrule::vulkan {
namespace {

class TemplateProvider final : public device::Provider {
public:
    std::string description() const override { return "no templates: contractions run as generated kernels"; }
    std::vector<device::Candidate> propose(const kernel::Contraction& /*problem*/) override { return {}; }
};

}  // namespace

std::unique_ptr<device::Provider> make_template_provider(std::shared_ptr<const PipelineFactory> /*pipelines*/) {
    return std::make_unique<TemplateProvider>();
}

}  // namespace ferrule::vulkan
