#pragma once

#include "graph/extent_table.hpp"
#include "interop/layout.hpp"

namespace ferrule::interop {

/// The shapes of the next run of a plan. After the constructor, nothing allocates unless it throws.
class FrameSize {
public:
    /// It starts at the plan's own shapes.
    explicit FrameSize(const Plan& plan);

    /// Throws InvalidArgument, and changes nothing, if the plan cannot run at that size.
    void resize(std::span<const Bindings::NamedExtent> extents);

    /// By position in the whole graph, state included.
    const Shape& input(std::size_t index) const { return present_.inputs[index]; }
    const Shape& output(std::size_t index) const { return present_.call.output_shapes[index]; }
    /// What the kernels of a plan with dynamic extents read.
    std::span<const std::int32_t> entries() const { return present_.call.entries; }

private:
    struct Size {
        std::vector<Shape> inputs;
        ir::CallExtents call;
    };
    /// An axis of an input whose extent is a name.
    struct NamedAxis {
        std::string name;
        std::size_t input;
        std::size_t axis;
    };

    std::optional<ir::ExtentTable> table_;
    std::vector<NamedAxis> axes_;
    Size present_;
    Size draft_;
};

}  // namespace ferrule::interop
