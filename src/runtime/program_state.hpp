#pragma once

#include "ferrule/graph.hpp"
#include "ferrule/tensor.hpp"
#include "runtime/launch.hpp"
#include "runtime/plan_cache.hpp"

namespace ferrule::runtime {

/// One static graph, its recent plans, and their launch. State is among its inputs and outputs like any other.
class ProgramState {
public:
    ProgramState(const Graph& graph, std::shared_ptr<DeviceState> device, CompileOptions options,
                 std::shared_ptr<SharedWeights> weights = std::make_shared<SharedWeights>(),
                 std::shared_ptr<SharedArena> arena = std::make_shared<SharedArena>());

    const std::vector<Port>& inputs() const { return inputs_; }
    const std::vector<Port>& outputs() const { return outputs_; }
    const std::shared_ptr<DeviceState>& device() const { return device_; }

    const std::shared_ptr<SharedArena>& arena() const { return launcher_.arena(); }
    PlanCache& plans() { return plans_; }
    /// Compiles the exact plan unless it is cached.
    std::shared_ptr<LoadedPlan> plan_for(const Layouts& layouts) { return plans_.exact(layouts); }

    /// Runs the graph on inputs whose number and types are right, and says when it ends.
    Event call(std::span<const Tensor> inputs, std::span<Output> outputs);
    /// Binds the inputs and new outputs to a plan that fits them, and lets `submit` do the launching.
    void run_with(const LoadedPlan& plan, std::span<const Tensor> inputs, const Submit& submit);

private:
    /// What one call works with.
    struct Scratch {
        CallShapes call;
        /// For a bounded plan: its inputs, the last of them, and what that holds.
        std::vector<Tensor> inputs;
        std::optional<Tensor> extents;
        std::vector<std::int32_t> entries;
    };

    Event launch_bounded(const LoadedPlan& plan, Scratch& scratch, std::span<const Shape> output_shapes,
                         std::span<const Tensor> inputs, std::span<Output> outputs, const Submit& submit);

    std::shared_ptr<DeviceState> device_;
    ir::Graph graph_;
    CompileOptions options_;
    std::vector<Port> inputs_;
    std::vector<Port> outputs_;

    PlanCache plans_;
    Launcher launcher_;
    Recycler<Scratch> scratch_;
};

}  // namespace ferrule::runtime
