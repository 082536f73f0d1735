#include "interop/frame_size.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace ferrule::interop {

FrameSize::FrameSize(const Plan& plan) {
    const runtime::LoadedPlan& loaded = PlanAccess::loaded(plan);
    for (const compiler::InputLayout& input : loaded.inputs()) present_.inputs.push_back(input.shape);
    if (loaded.extents() == nullptr) {
        present_.call.output_shapes = loaded.data().output_shapes;
        return;
    }
    table_ = *loaded.extents();
    present_.call = table_->prepare();
    table_->evaluate(present_.inputs, present_.call);
    draft_ = present_;

    const runtime::Signature& signature = PlanAccess::signature(plan);
    for (std::size_t input = 0; input < present_.inputs.size(); ++input) {
        const auto [is_state, index] = signature.input_roles()[input];
        const Extents& shape = (is_state ? signature.states() : signature.inputs())[index].shape;
        for (std::size_t axis = 0; axis < shape.size(); ++axis) {
            if (const std::optional<std::string> name = shape[axis].name()) axes_.push_back({*name, input, axis});
        }
    }
}

void FrameSize::resize(std::span<const Bindings::NamedExtent> extents) {
    if (!table_) fail("the plan is for one size; one from `Program::plan_up_to` can be resized");
    draft_.inputs = present_.inputs;
    for (const auto& [name, extent] : extents) {
        if (std::ranges::count(axes_, name, &NamedAxis::name) == 0) {
            fail("no input has an extent '{}'; they have {}", name,
                 join(axes_, ", ", [](const NamedAxis& axis) { return "'" + axis.name + "'"; }));
        }
        for (const NamedAxis& axis : axes_) {
            if (axis.name == name) draft_.inputs[axis.input][axis.axis] = extent;
        }
    }
    table_->evaluate(draft_.inputs, draft_.call);
    std::swap(present_, draft_);
}

}  // namespace ferrule::interop
