#pragma once

#include "operators/cases.hpp"

namespace ferrule::test {

/// A sample's graph, with its f64 weights as inputs too, that gives one number and then its gradients.
/// The number is a sum of all float outputs with random factors.
class Differentiated {
public:
    explicit Differentiated(const Sample& sample);

    const Graph& graph() const { return graph_; }
    const std::vector<HostArray>& inputs() const { return inputs_; }
    /// False if no float output depends on a float input.
    bool has_gradients() const { return !sources_.empty(); }
    /// False for a sample that makes NaN or an infinity.
    bool is_finite() const;

    /// Compares each gradient, along a random direction, with a central difference.
    testing::AssertionResult matches_differences() const;

private:
    Graph graph_;
    /// The same without the gradients.
    Graph forward_;
    std::vector<HostArray> inputs_;
    /// The inputs that there are gradients for.
    std::vector<std::size_t> sources_;
};

}  // namespace ferrule::test
