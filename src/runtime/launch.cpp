#include "runtime/launch.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace ferrule::runtime {
namespace {

/// A binding must be aligned. An input that is not is copied on the device, so that sliding a window over a tensor
/// needs one plan and not one for each offset. Beyond this size, the plan's own index arithmetic takes the offset
/// instead.
constexpr std::size_t most_realigned_bytes = std::size_t{64} << 20U;

std::size_t misalignment(const DeviceState& device, const View& view) {
    const std::size_t bytes = view.bytes.begin % device::alignment;
    return bytes == 0 || device.timeline().shared_memory() != nullptr ? 0 : bytes;
}

bool overlap(const Tensor& a, const Tensor& b) {
    const View& first = TensorAccess::of(a);
    const View& second = TensorAccess::of(b);
    return first.storage == second.storage && first.bytes.overlaps(second.bytes);
}

}  // namespace

void check_inputs(std::span<const Port> ports, std::span<const Tensor> inputs) {
    if (inputs.size() != ports.size()) {
        fail("the program takes {} inputs ({}), but {} were given", ports.size(),
             join(ports, ", ", [](const Port& port) { return "'" + port.name + "'"; }), inputs.size());
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (inputs[i].dtype() == ports[i].dtype) continue;
        fail("input '{}' holds {}, but the graph needs {}", ports[i].name, to_string(inputs[i].dtype()),
             to_string(ports[i].dtype));
    }
}

void describe_inputs(const DeviceState& device, std::span<const Tensor> inputs,
                     std::vector<compiler::InputLayout>& layouts) {
    layouts.resize(inputs.size());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const View& view = TensorAccess::of(inputs[i]);
        layouts[i].shape = view.shape;
        layouts[i].strides = view.strides;
        const std::size_t rest = view.bytes.size() > most_realigned_bytes ? misalignment(device, view) : 0;
        layouts[i].offset = static_cast<std::int64_t>(rest / size_of(view.dtype));
    }
}

device::Binding Area::at_least(device::Backend& backend, std::size_t wanted) {
    if (!buffer || bytes < wanted) {
        buffer.reset();
        buffer = backend.allocate(wanted);
        bytes = wanted;
    }
    return {buffer, 0};
}

void Launcher::check_given(std::size_t index, const Shape& shape, std::span<const Tensor> inputs,
                           std::span<const Output> outputs) const {
    const Port& port = outputs_[index];
    const Tensor& tensor = *outputs[index].tensor;
    if (tensor.dtype() != port.dtype || tensor.shape() != shape) {
        fail("output '{}' is {} {}, but the tensor for it is {} {}", port.name, to_string(port.dtype), to_string(shape),
             to_string(tensor.dtype()), to_string(tensor.shape()));
    }
    require(tensor.is_contiguous(), "the tensor for output '{}' is not contiguous", port.name);
    // A bounded plan's extents come after these, and have no port.
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
        require(!overlap(tensor, inputs[i]), "the tensor for output '{}' overlaps input '{}'", port.name,
                inputs_[i].name);
    }
    for (std::size_t i = 0; i < index; ++i) {
        require(!overlap(tensor, *outputs[i].tensor), "the tensors for outputs '{}' and '{}' overlap", outputs_[i].name,
                port.name);
    }
}

void Launcher::place_outputs(std::span<const Shape> shapes, std::span<const Tensor> inputs,
                             std::span<Output> outputs) const {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        const Shape& shape = shapes[i];
        std::optional<Tensor>& tensor = outputs[i].tensor;
        if (outputs[i].given) {
            check_given(i, shape, inputs, outputs);
        } else if (!tensor || tensor->shape() != shape) {
            tensor = TensorAccess::make(device_, outputs_[i].dtype, shape);
        }
    }
}

Event Launcher::launch(const device::Plan& plan, std::span<const Shape> output_shapes, std::span<const Tensor> inputs,
                       std::span<Output> outputs, const Submit& submit) {
    place_outputs(output_shapes, inputs, outputs);
    const auto scratch = scratch_.take();
    const Emptier emptier(scratch->tensors);
    Claims claims(device_, scratch->claims);
    const std::size_t count = inputs.size() + outputs.size();
    std::size_t i = 0;
    try {
        for (; i < inputs.size(); ++i) claims.add(inputs[i], Intent::read);
        for (; i < count; ++i) claims.add(*outputs[i - inputs.size()].tensor, Intent::overwrite);
        for (i = 0; i < count; ++i) scratch->tensors.push_back(claims.bind(i));
    } catch (const Error&) {
        rethrow_with_context(i < inputs.size()
                                 ? fmt::format("input '{}'", i < inputs_.size() ? inputs_[i].name : "(extents)")
                                 : fmt::format("output '{}'", outputs_[i - inputs.size()].name));
    }
    submit_bound(plan, *scratch, submit);
    return claims.finish();
}

void Launcher::submit_bound(const device::Plan& plan, const Scratch& scratch, const Submit& submit) {
    const std::scoped_lock lock(arena_->submitting);
    const Emptier emptier(bindings_);
    bindings_ = scratch.tensors;
    const std::size_t inputs = bindings_.size() - outputs_.size();
    for (std::size_t i = 0; i < bindings_.size(); ++i) {
        const View& view = *scratch.claims[i].view;
        const std::size_t rest = misalignment(*device_, view);
        if (rest == 0) continue;
        if (i < inputs && view.bytes.size() > most_realigned_bytes) {
            bindings_[i].offset -= rest;
            continue;
        }
        bindings_[i] = aligned_[i].at_least(device_->backend(), view.bytes.size());
        if (i < inputs) device_->timeline().copy(scratch.tensors[i], bindings_[i], view.bytes.size());
    }
    bindings_.push_back(arena_->area.at_least(device_->backend(), plan.temporary_bytes));
    bindings_.insert(bindings_.end(), plan.weights.begin(), plan.weights.end());
    submit(bindings_);
    for (std::size_t i = inputs; i < scratch.tensors.size(); ++i) {
        if (bindings_[i].buffer == scratch.tensors[i].buffer) continue;
        device_->timeline().copy(bindings_[i], scratch.tensors[i], scratch.claims[i].view->bytes.size());
    }
}

}  // namespace ferrule::runtime
