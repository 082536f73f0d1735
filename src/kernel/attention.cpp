#include "kernel/attention.hpp"

#include <fmt/core.h>

namespace ferrule::kernel {

std::vector<SlotUse> slots_used(const Attention& problem) {
    const auto& [scores, shares, mixture] = problem;
    const std::array hooks{scores.inputs[0], scores.weights, shares, mixture.weights, mixture.output};
    return slots_used(hooks, {});
}

std::string summarize(const Attention& problem) {
    const Contraction& scores = problem.scores;
    const std::string text = fmt::format("attention {}x{}x{}x{}", scores.batch, scores.in_channels, scores.out_channels,
                                         problem.mixture.out_channels);
    return scores.groups == 1 ? text : fmt::format("{} in {} groups", text, scores.groups);
}

std::string to_string(const Attention& problem) {
    return to_string(problem.scores) + "shares " + to_string(problem.shares) + "then " + to_string(problem.mixture);
}

}  // namespace ferrule::kernel
