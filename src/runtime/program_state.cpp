#include "runtime/program_state.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "graph/pad_frames.hpp"
#include "ops/graph_access.hpp"

namespace ferrule::runtime {

ProgramState::ProgramState(const Graph& graph, std::shared_ptr<DeviceState> device, CompileOptions options,
                           std::shared_ptr<SharedWeights> weights, std::shared_ptr<SharedArena> arena)
    : device_(std::move(device)),
      graph_(ir::pad_frames(detail::GraphAccess::state(graph)->graph, options.pad_to_multiple)),
      options_(std::move(options)),
      inputs_(detail::ports(graph_, graph_.inputs())),
      outputs_(detail::ports(graph_, graph_.outputs())),
      plans_(graph_, options_, device_, std::move(weights)),
      launcher_(device_, inputs_, outputs_, std::move(arena)) {
    require(!outputs_.empty(), "the graph has no output");
    device_->check_providers(options_);
}

Event ProgramState::call(std::span<const Tensor> inputs, std::span<Output> outputs) {
    const auto scratch = scratch_.take();
    describe_inputs(*device_, inputs, scratch->call.layouts);
    const std::shared_ptr<LoadedPlan> plan = plans_.for_call(scratch->call);
    const Submit submit = [&](std::span<const device::Binding> bindings) {
        device_->launch(plan->replay(), bindings);
        device_->counters().sparse_conversions += plan->data().dense_forms.count;
        device_->counters().bytes_made_dense += plan->data().dense_forms.bytes;
    };
    if (plan->extents() == nullptr)
        return launcher_.launch(plan->data(), plan->data().output_shapes, inputs, outputs, submit);
    return launch_bounded(*plan, *scratch, scratch->call.extents.output_shapes, inputs, outputs, submit);
}

void ProgramState::run_with(const LoadedPlan& plan, std::span<const Tensor> inputs, const Submit& submit) {
    std::vector<Output> outputs(outputs_.size());
    if (plan.extents() == nullptr) {
        launcher_.launch(plan.data(), plan.data().output_shapes, inputs, outputs, submit);
        return;
    }
    Scratch scratch;
    std::ranges::transform(inputs, std::back_inserter(scratch.call.shapes), &Tensor::shape);
    plan.extents()->evaluate(scratch.call.shapes, scratch.call.extents);
    std::vector<Tensor> rooms;
    for (const Tensor& input : inputs) {
        Tensor corner = rooms.emplace_back(Tensor::zeros(input.dtype(), plan.inputs()[rooms.size()].shape));
        for (const int axis : all_axes(input.shape().size())) corner = corner.slice(axis, 0, input.shape()[axis]);
        corner.copy_from(input);
    }
    launch_bounded(plan, scratch, plan.data().output_shapes, rooms, outputs, submit);
}

/// The extents travel as a tensor, so writing them neither waits for earlier calls nor disturbs them.
Event ProgramState::launch_bounded(const LoadedPlan& plan, Scratch& scratch, std::span<const Shape> output_shapes,
                                   std::span<const Tensor> inputs, std::span<Output> outputs, const Submit& submit) {
    if (const std::vector<std::int32_t>& entries = scratch.call.extents.entries; entries != scratch.entries) {
        // The two change together or not at all, since the next call trusts them to agree.
        std::vector<std::int32_t> copy = entries;
        scratch.extents = Tensor::from(entries);
        scratch.entries = std::move(copy);
    }
    const Emptier emptier(scratch.inputs);
    scratch.inputs.assign(inputs.begin(), inputs.end());
    scratch.inputs.push_back(scratch.extents.value());
    return launcher_.launch(plan.data(), output_shapes, scratch.inputs, outputs, submit);
}

}  // namespace ferrule::runtime
