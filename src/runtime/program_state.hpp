#pragma once

#include <list>
#include <mutex>

#include "compiler/compile.hpp"
#include "ferrule/graph.hpp"
#include "ferrule/tensor.hpp"
#include "runtime/device_state.hpp"
#include "runtime/launch.hpp"

namespace ferrule::runtime {

/// A plan with the input layouts that it is for, ready to launch.
class LoadedPlan {
public:
    LoadedPlan(std::vector<compiler::InputLayout> inputs, device::Plan plan, std::shared_ptr<DeviceState> device)
        : device_(std::move(device)),
          inputs_(std::move(inputs)),
          data_(std::move(plan)),
          replay_(device_->backend().record(data_.steps)) {}

    const std::vector<compiler::InputLayout>& inputs() const { return inputs_; }
    const device::Plan& data() const { return data_; }
    device::Replay& replay() const { return *replay_; }

private:
    /// Executables may refer to the back end and its providers until they are destroyed.
    std::shared_ptr<DeviceState> device_;
    std::vector<compiler::InputLayout> inputs_;
    device::Plan data_;
    std::unique_ptr<device::Replay> replay_;
};

/// One static graph, its recent plans, and their launch. State is among its inputs and outputs like any other.
class ProgramState {
public:
    ProgramState(const Graph& graph, std::shared_ptr<DeviceState> device, CompileOptions options);

    const std::vector<Port>& inputs() const { return inputs_; }
    const std::vector<Port>& outputs() const { return outputs_; }
    const std::shared_ptr<DeviceState>& device() const { return device_; }

    /// Compiles the plan unless it is cached.
    std::shared_ptr<LoadedPlan> plan_for(const std::vector<compiler::InputLayout>& layouts);

    /// Runs the graph on inputs whose number and types are right, and says when it ends.
    Event call(std::span<const Tensor> inputs, std::span<Output> outputs);
    /// Binds the inputs and new outputs to a plan that fits them, and lets `submit` do the launching.
    void run_with(const LoadedPlan& plan, std::span<const Tensor> inputs, const Submit& submit);

private:
    std::shared_ptr<LoadedPlan> find_plan(const std::vector<compiler::InputLayout>& layouts);

    std::shared_ptr<DeviceState> device_;
    ir::Graph graph_;
    CompileOptions options_;
    std::vector<Port> inputs_;
    std::vector<Port> outputs_;

    /// Held while compiling, so that calls with cached plans go on meanwhile.
    std::mutex compiling_;
    compiler::WeightCache weights_;

    std::mutex listing_;
    /// The most recently used first.
    std::list<std::shared_ptr<LoadedPlan>> plans_;

    Launcher launcher_;
    Recycler<std::vector<compiler::InputLayout>> layouts_;
};

}  // namespace ferrule::runtime
