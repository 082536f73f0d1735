#include <algorithm>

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
        return offer(is_half(problem.operand_type) ? draft_tensor_core({problem}, chip_)
                                                   : draft_plain_gemm(problem, chip_));
    }

    // One block takes a chain's whole width and depth, so a deep first layer needs rows enough to keep the chip busy.
    std::vector<device::Candidate> propose_chain(const kernel::Chain& chain) override {
        const auto is_narrow = [](const kernel::Contraction& layer) { return layer.out_channels <= 128; };
        const bool fills_chip = chain[0].rows() >= std::int64_t{64} * chip_.multiprocessors;
        const bool gains = is_half(chain[0].operand_type) && chain.size() <= 8 &&
                           std::ranges::all_of(chain, is_narrow) && (fills_chip || chain[0].depth() <= 512);
        return offer(gains ? draft_tensor_core(chain, chip_) : std::vector<Draft>{});
    }

    std::vector<device::Candidate> propose_attention(const kernel::Attention& problem) override {
        return offer(draft_attention(problem, chip_));
    }

    std::vector<device::Candidate> propose_recurrence(const kernel::Recurrence& problem) override {
        return offer(draft_recurrence(problem, chip_));
    }

private:
    std::vector<device::Candidate> offer(std::vector<Draft> drafts) const {
        std::vector<device::Candidate> candidates;
        candidates.reserve(drafts.size());
        for (Draft& draft : drafts) {
            candidates.push_back({std::move(draft.variant), draft.estimated_seconds, std::move(draft.packing),
                                  [this, write = std::move(draft.write)] { return load_({{write()}}); }});
        }
        return candidates;
    }

    Chip chip_;
    Loader load_;
};

}  // namespace

std::unique_ptr<device::Provider> make_template_provider(const Chip& chip, Loader load) {
    return std::make_unique<TemplateProvider>(chip, std::move(load));
}

}  // namespace ferrule::cuda
