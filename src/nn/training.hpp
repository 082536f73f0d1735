#pragma once

#include <optional>

#include "nn/step_graph.hpp"

namespace ferrule::nn {

/// What a `Trainer` is a handle of.
class Training {
public:
    Training(Recipe recipe, const Device& device);

    const Recipe& recipe() const { return recipe_; }
    const Program& program() const { return programs_.step; }
    const State& state() const { return state_; }

    Tensor step(const std::vector<Tensor>& batch) const;
    Metrics evaluate(const Dataset& data, std::int64_t batch_size);
    void store() const;

    /// The means of sums such as `state_names::totals`.
    Metrics to_metrics(const std::vector<double>& totals) const;
    /// Throws InvalidArgument, naming `role` and the sample, if a target does not suit the loss.
    void check_targets(const Dataset& data, std::string_view role) const;

private:
    struct Programs {
        Program step;
        /// With a group, the second half of the step.
        std::optional<Program> update;
        Extents prediction;
    };

    static Programs build(const Recipe& recipe, const Device& device);

    Recipe recipe_;
    Programs programs_;
    State state_;
    std::optional<Program> evaluation_;
};

/// `Trainer::fit`.
std::vector<Epoch> run_epochs(Training& training, const Dataset& data, const FitOptions& options);

}  // namespace ferrule::nn
