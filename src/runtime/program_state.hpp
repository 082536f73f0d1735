#pragma once

#include <functional>
#include <list>
#include <mutex>

#include "compiler/compile.hpp"
#include "ferrule/graph.hpp"
#include "ferrule/tensor.hpp"
#include "runtime/device_state.hpp"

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

/// What a `Program` refers to: a graph, its recent plans, and the memory that they share.
class ProgramState {
public:
    ProgramState(const Graph& graph, std::shared_ptr<DeviceState> device, CompileOptions options);

    const std::vector<Port>& inputs() const { return inputs_; }
    const std::vector<Port>& outputs() const { return outputs_; }
    const std::shared_ptr<DeviceState>& device() const { return device_; }

    /// Throws InvalidArgument if the number or a type is wrong.
    std::vector<compiler::InputLayout> layouts_of(const std::vector<Tensor>& inputs) const;
    /// Compiles the plan unless it is cached.
    std::shared_ptr<LoadedPlan> plan_for(const std::vector<compiler::InputLayout>& layouts);

    /// Binds the inputs, new outputs and the plan's memory, and calls `submit` while no other thread submits work of
    /// this program. Gives the outputs.
    std::vector<Tensor> run(const LoadedPlan& plan, const std::vector<Tensor>& inputs,
                            const std::function<void(std::span<const device::Binding>)>& submit);

private:
    std::shared_ptr<LoadedPlan> find_plan(const std::vector<compiler::InputLayout>& layouts);
    device::Binding bind_input(const Tensor& tensor, const Port& port) const;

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

    /// The device's queue keeps runs in order, so all plans and threads can share one arena.
    std::mutex submitting_;
    std::shared_ptr<device::Buffer> arena_;
    std::size_t arena_bytes_ = 0;
};

}  // namespace ferrule::runtime
