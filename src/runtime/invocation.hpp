#pragma once

#include "runtime/variables.hpp"

namespace ferrule::runtime {

/// One call of a program. It puts the caller's tensors and the state's into the graph's order, and back.
/// A `graph` is anything with `ProgramState::call`. If anything throws, the state keeps its values.
class Invocation {
public:
    /// `state` may be null. It stays locked while this lives. Throws InvalidArgument if anything does not fit.
    Invocation(const std::shared_ptr<const Signature>& signature, const State* state, std::span<const Tensor> inputs);
    Invocation(const Invocation&) = delete;
    Invocation& operator=(const Invocation&) = delete;
    ~Invocation();

    /// Runs into new tensors.
    std::vector<Tensor> give(auto& graph) {
        graph.call(arguments_->inputs, arguments_->outputs);
        std::vector<Tensor> tensors = results();
        advance_state();
        return tensors;
    }

    /// Runs into the caller's tensors.
    Event fill(auto& graph, std::span<const Tensor> outputs) {
        aim_at(outputs);
        Event end = graph.call(arguments_->inputs, arguments_->outputs);
        advance_state();
        return end;
    }

private:
    void aim_at(std::span<const Tensor> outputs);
    void advance_state();
    std::vector<Tensor> results();

    const Signature& signature_;
    std::unique_lock<std::mutex> lock_;
    std::span<Variables::Variable* const> variables_;
    Recycler<Signature::Arguments>::Loan arguments_;
};

}  // namespace ferrule::runtime
