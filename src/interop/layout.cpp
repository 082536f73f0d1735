#include "interop/layout.hpp"

#include "base/error.hpp"
#include "base/math.hpp"
#include "base/shape.hpp"
#include "compiler/target.hpp"

namespace ferrule::interop {
namespace {

using Home = Layout::Home;

/// Vendor libraries were promised the alignment of Ferrule's own buffers when they chose their kernels.
device::RangeRules rules_for(const Plan& plan) {
    device::RangeRules rules = PlanAccess::device(plan)->backend().embedder().rules();
    for (const StepInfo& step : plan.steps()) {
        if (step.provider != compiler::generated && step.provider != "ferrule") rules.alignment = device::alignment;
    }
    return rules;
}

std::size_t span_of(const TensorRequirements& tensor) {
    if (element_count(tensor.shape) == 0) return 0;
    std::int64_t last = 0;
    for (const int axis : all_axes(tensor.shape.size())) last += (tensor.shape[axis] - 1) * tensor.strides[axis];
    return (last + 1) * size_of(tensor.dtype);
}

class Arranger {
public:
    Arranger(const Plan& plan, Layout& layout)
        : plan_(PlanAccess::loaded(plan)),
          signature_(PlanAccess::signature(plan)),
          rules_(rules_for(plan)),
          layout_(layout),
          needs_(layout.needs) {}

    void arrange() {
        needs_.states.resize(signature_.states().size());
        layout_.variables.resize(signature_.states().size());
        needs_.temporary.bytes = plan_.data().temporary_bytes;
        add_inputs();
        if (const ir::ExtentTable* table = plan_.extents()) {
            layout_.extents_binding = append(Home::temporary, needs_.temporary, table->size() * sizeof(std::int32_t));
        }
        layout_.first_output = layout_.parts.size();
        add_outputs();
        layout_.parts.push_back({Home::temporary, 0, plan_.data().temporary_bytes});
        layout_.first_weight = layout_.parts.size();
        add_weights();
        for (RangeRequirements* range : {&needs_.persistent, &needs_.temporary, &needs_.state}) {
            *range = {padded(range->bytes), device::alignment};
        }
    }

private:
    std::size_t padded(std::size_t bytes) const {
        return bytes == 0 ? 0 : round_up(bytes + rules_.overrun_bytes, std::min<std::size_t>(rules_.alignment, 16));
    }

    TensorRequirements describe(const Port& port, const Shape& shape) const {
        const auto chosen = plan_.strides().find(port.name);
        TensorRequirements tensor{
            {}, port.name, port.dtype, shape, chosen != plan_.strides().end() ? chosen->second : dense_strides(shape)};
        tensor.bytes = span_of(tensor);
        tensor.alignment = size_of(port.dtype);
        return tensor;
    }

    /// Gives the next binding room at the end of a range, and says which binding that is.
    std::size_t append(Home home, RangeRequirements& range, std::size_t bytes) {
        layout_.parts.push_back({home, round_up(range.bytes, device::alignment), bytes});
        range.bytes = layout_.parts.back().offset + bytes;
        return layout_.parts.size() - 1;
    }

    void add_port(std::vector<TensorRequirements>& list, TensorRequirements tensor) {
        layout_.port_bindings.push_back(layout_.parts.size());
        layout_.parts.push_back({Home::port, 0, tensor.bytes});
        tensor.bytes = padded(tensor.bytes);
        tensor.alignment = std::max(tensor.alignment, rules_.alignment);
        list.push_back(std::move(tensor));
    }

    void add_inputs() {
        for (std::size_t i = 0; i < signature_.input_roles().size(); ++i) {
            const auto [is_state, index] = signature_.input_roles()[i];
            const compiler::InputLayout& input = plan_.inputs()[i];
            if (!is_state) {
                add_port(needs_.inputs, describe(signature_.inputs()[index], input.shape));
                continue;
            }
            TensorRequirements& state = needs_.states[index];
            state = describe(signature_.states()[index], input.shape);
            layout_.variables[index].current = append(Home::state, needs_.state, state.bytes);
            state.offset = layout_.parts.back().offset;
        }
    }

    /// No kernel may write what another still reads, so the next state is a temporary until the run ends. Taking turns
    /// between two places instead would go wrong as soon as a command buffer or a captured graph ran twice.
    void add_outputs() {
        for (std::size_t i = 0; i < signature_.output_roles().size(); ++i) {
            const auto [is_state, index] = signature_.output_roles()[i];
            const Shape& shape = plan_.data().output_shapes[i];
            if (!is_state) {
                add_port(needs_.outputs, describe(signature_.outputs()[index], shape));
                continue;
            }
            const TensorRequirements& state = needs_.states[index];
            require<Unsupported>(shape == state.shape,
                                 "the plan cannot be bound, because its state '{}' goes from {} to {} in a run",
                                 state.name, to_string(state.shape), to_string(shape));
            layout_.variables[index].next = append(Home::temporary, needs_.temporary, state.bytes);
        }
    }

    void add_weights() {
        std::vector<std::size_t> sizes(plan_.data().weights.size());
        for (const device::Step& step : plan_.data().steps) {
            for (const device::Range& range : step.arguments) {
                if (range.bytes == 0 || range.binding < layout_.first_weight) continue;
                std::size_t& size = sizes[range.binding - layout_.first_weight];
                size = std::max(size, range.offset + range.bytes);
            }
        }
        for (const std::size_t bytes : sizes) append(Home::persistent, needs_.persistent, bytes);
    }

    const runtime::LoadedPlan& plan_;
    const runtime::Signature& signature_;
    device::RangeRules rules_;
    Layout& layout_;
    Requirements& needs_;
};

}  // namespace

Layout::Layout(const Plan& plan) {
    Arranger(plan, *this).arrange();
}

const TensorRequirements& Layout::port(std::size_t index) const {
    return is_output(index) ? needs.outputs[index - needs.inputs.size()] : needs.inputs[index];
}

const runtime::LoadedPlan& PlanAccess::loaded(const Plan& plan) {
    signature(plan);
    return *plan.plan_;
}

const runtime::Signature& PlanAccess::signature(const Plan& plan) {
    require<Unsupported>(plan.signature_ != nullptr, "the plan is one segment of a call that the host has to steer");
    return *plan.signature_;
}

}  // namespace ferrule::interop

ferrule::Requirements ferrule::Plan::requirements() const {
    return interop::Layout(*this).needs;
}
