#pragma once

#include <vector>

#include "kernel/contraction.hpp"

namespace ferrule::kernel {

/// The gradient of the filter of a convolution with one group, in the form that vendor libraries have kernels for.
/// It has no hooks. Its three tensors are dense and of the operand type.
struct FilterGradient {
    /// These four describe the convolution itself.
    std::int64_t batch = 1;
    std::int64_t in_channels = 1;
    std::int64_t out_channels = 1;
    std::vector<SpatialAxis> spatial;

    DType operand_type = f32;
    bool allow_tf32 = false;

    int input_slot = 0;
    int gradient_slot = 0;
    int result_slot = 0;

    /// (batch, input..., in channel)
    Shape input_extents() const { return extents(batch, &SpatialAxis::input, in_channels); }
    /// (batch, output..., out channel)
    Shape gradient_extents() const { return extents(batch, &SpatialAxis::output, out_channels); }
    /// (out channel, window..., in channel)
    Shape result_extents() const { return extents(out_channels, &SpatialAxis::window, in_channels); }

    /// Floating-point operations, counting a multiply and an add as two.
    double operations() const {
        return 2 * static_cast<double>(element_count(extents(batch, &SpatialAxis::output, 1))) *
               static_cast<double>(element_count(result_extents()));
    }

private:
    Shape extents(std::int64_t first, std::int64_t SpatialAxis::* member, std::int64_t last) const {
        Shape shape{first};
        for (const SpatialAxis& axis : spatial) shape.push_back(axis.*member);
        shape.push_back(last);
        return shape;
    }
};

}  // namespace ferrule::kernel
