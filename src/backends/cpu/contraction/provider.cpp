#include "backends/cpu/contraction/provider.hpp"

#include "backends/cpu/strips/compile.hpp"
#include "backends/cpu/strips/loops.hpp"
#include "kernel/transform.hpp"

namespace ferrule::cpu {
namespace {

class Provider final : public device::Provider {
public:
    explicit Provider(int threads) : threads_(threads) {}

    std::string description() const override { return std::string(instruction_set()); }

    std::vector<device::Candidate> propose(const kernel::Contraction& problem) override {
        const auto build = [whole = kernel::merge_axes(kernel::as_kernel(problem))] {
            return whole.row_rank > 0 ? compile_reduction(whole) : compile_map(whole);
        };
        return {{"strips", problem.operations() / (4e9 * threads_), std::nullopt, build}};
    }

private:
    int threads_;
};

}  // namespace

std::unique_ptr<device::Provider> make_contraction_provider(int threads) {
    return std::make_unique<Provider>(threads);
}

}  // namespace ferrule::cpu
