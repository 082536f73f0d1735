#pragma once

#include "base/error.hpp"
#include "interop/layout.hpp"

namespace ferrule::interop {

/// The shapes of the next run of a plan.
class FrameSize {
public:
    explicit FrameSize(const Plan& plan)
        : inputs_(PlanAccess::loaded(plan).inputs()), outputs_(PlanAccess::loaded(plan).data().output_shapes) {}

    static void resize(std::span<const Bindings::NamedExtent> /*extents*/) { fail("the plan is for one size"); }

    /// By position in the whole graph, state included.
    const Shape& input(std::size_t index) const { return inputs_[index].shape; }
    const Shape& output(std::size_t index) const { return outputs_[index]; }
    static std::span<const std::int32_t> entries() { return {}; }

private:
    std::vector<compiler::InputLayout> inputs_;
    std::vector<Shape> outputs_;
};

}  // namespace ferrule::interop
