#include "backends/cpu/contraction/provider.hpp"

#include "backends/cpu/contraction/algorithms.hpp"
#include "backends/cpu/contraction/planar.hpp"
#include "backends/cpu/strips/loops.hpp"

namespace ferrule::cpu {
namespace {

class Provider final : public device::Provider {
public:
    explicit Provider(int threads) : threads_(threads) {}

    std::string description() const override {
        return "direct, depthwise and Winograd kernels for " + std::string(instruction_set());
    }

    std::vector<device::Candidate> propose(const kernel::Contraction& problem) override {
        if (problem.operand_type != f32) return {};
        const auto planar = std::make_shared<const kernel::Contraction>(as_planar(problem));
        std::vector candidates{propose_direct(planar, threads_)};
        if (suits_winograd(*planar)) {
            for (const int side : {2, 4}) candidates.push_back(propose_winograd(planar, side, threads_));
        }
        return candidates;
    }

private:
    int threads_;
};

}  // namespace

std::unique_ptr<device::Provider> make_contraction_provider(int threads) {
    return std::make_unique<Provider>(threads);
}

}  // namespace ferrule::cpu
