#include "backends/cpu/contraction/provider.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "backends/cpu/contraction/algorithms.hpp"
#include "backends/cpu/contraction/attention.hpp"
#include "backends/cpu/contraction/chain.hpp"
#include "backends/cpu/contraction/filter_gradient.hpp"
#include "backends/cpu/contraction/output.hpp"
#include "backends/cpu/contraction/planar.hpp"
#include "backends/cpu/contraction/recurrence.hpp"
#include "backends/cpu/strips/loops.hpp"
#include "base/math.hpp"

namespace ferrule::cpu {
namespace {

/// A candidate that the cost model finds this much slower than another is not worth timing.
constexpr double model_error = 1.35;

/// The least that a candidate's estimate includes for running hooks through the strip engine.
double hook_seconds(const kernel::Contraction& problem, int threads) {
    double cycles = store_cycles(problem) * static_cast<double>(element_count(problem.output.extents));
    const auto reads_all = [](const kernel::SpatialAxis& axis) {
        return axis.output * axis.stride >= axis.input && axis.span() >= axis.stride;
    };
    for (const kernel::Kernel& hook : problem.inputs) {
        if (match_pixels(hook) || !std::ranges::all_of(problem.spatial, reads_all)) continue;
        cycles += cycles_per_element(hook, separate_groups(problem)) * static_cast<double>(element_count(hook.extents));
    }
    return cycles / cycles_per_second / threads;
}

/// The count for `with_joined_pixels` that takes the least work.
std::int64_t pixels_to_join(const kernel::Contraction& problem) {
    const kernel::SpatialAxis& across = problem.spatial[1];
    // Joining lets a NaN reach the joined neighbours, which is worth it only where most of a vector would be idle.
    if (problem.groups > 1 || across.dilation > 1 || problem.out_channels > 4) return 1;
    // Past the end of a row that has no live edge lies garbage, which a weight of 0 would not keep out.
    constexpr kernel::AxisSet columns = kernel::AxisSet{1} << 2U;
    if ((problem.output.live.axes() & ~problem.inputs[0].live.axes() & columns) != 0) return 1;
    const auto work = [&](std::int64_t count) {
        const std::int64_t vectors = ceil_div(count * problem.out_channels, vector_lanes());
        // Loading an input costs something too, which a second vector shares.
        return ((4 * vectors) + 1) * (across.window + ((count - 1) * across.stride)) * ceil_div(across.output, count);
    };
    std::int64_t best = 1;
    for (std::int64_t count = 2; count * problem.out_channels <= 2 * vector_lanes(); ++count) {
        if (work(count) < work(best)) best = count;
    }
    return best;
}

class Provider final : public device::Provider {
public:
    explicit Provider(int threads) : threads_(threads) {}

    std::string description() const override {
        return "direct, depthwise and Winograd kernels for " + std::string(instruction_set());
    }

    std::vector<device::Candidate> propose(const kernel::Contraction& problem) override {
        if (problem.operand_type != f32 || is_mostly_padding(problem.spatial)) return {};
        const auto planar = std::make_shared<const kernel::Contraction>(as_planar(problem));
        std::vector candidates =
            is_depthwise(*planar) ? std::vector{propose_depthwise(planar, threads_)} : propose_direct(planar, threads_);
        if (suits_winograd(*planar)) {
            for (const int side : {2, 4}) candidates.push_back(propose_winograd(planar, side, threads_));
        }
        if (const std::int64_t count = pixels_to_join(*planar); count > 1) {
            candidates.push_back(propose_direct(
                std::make_shared<const kernel::Contraction>(with_joined_pixels(*planar, count)), threads_)[0]);
            candidates.back().variant += fmt::format(" joining {}", count);
        }
        const double best = std::ranges::min(candidates, {}, &device::Candidate::estimated_seconds).estimated_seconds;
        std::erase_if(candidates, [&](const auto& candidate) {
            return !candidate.is_spare && candidate.estimated_seconds > model_error * best;
        });
        // Some processors multiply halves no faster, so those are timed beside the best in f32, not in its place.
        if (problem.allow_bf16 && multiplies_bf16() && planar->in_channels % 2 == 0)
            std::ranges::move(propose_direct(planar, threads_, bf16), std::back_inserter(candidates));
        // Any route runs each hook once, and the compiler charges a hook that it moves out for its memory alone.
        for (device::Candidate& candidate : candidates) candidate.estimated_seconds -= hook_seconds(*planar, threads_);
        return candidates;
    }

    std::vector<device::Candidate> propose_chain(const kernel::Chain& chain) override {
        return propose_chain_in_cache(chain, threads_);
    }

    std::vector<device::Candidate> propose_attention(const kernel::Attention& problem) override {
        return propose_attention_in_cache(problem, threads_);
    }

    std::vector<device::Candidate> propose_recurrence(const kernel::Recurrence& problem) override {
        return {propose_steps(problem, threads_)};
    }

    std::vector<device::Candidate> propose_filter_gradient(const kernel::FilterGradient& problem) override {
        if (problem.operand_type != f32 || problem.spatial.size() > 2 || is_mostly_padding(problem.spatial)) return {};
        return {propose_filter_sums(problem, threads_)};
    }

private:
    int threads_;
};

}  // namespace

std::unique_ptr<device::Provider> make_contraction_provider(int threads) {
    return std::make_unique<Provider>(threads);
}

}  // namespace ferrule::cpu
