#include "backends/cpu/onednn/packing.hpp"

#include <algorithm>

#include "kernel/builder.hpp"

namespace ferrule::cpu::onednn {
namespace {

/// One digit of a dimension's coordinate.
struct Digit {
    int dimension;
    std::int64_t extent;
    /// What one step adds to the coordinate, and to the offset in memory.
    std::int64_t weight;
    std::int64_t stride;
};

/// Outermost in memory first.
std::vector<Digit> digits_of(const BlockedLayout& layout) {
    std::vector<Digit> digits;
    Shape weights(layout.strides.size(), 1);
    std::int64_t stride = 1;
    for (std::size_t level = layout.blocks.size(); level-- > 0;) {
        const auto [dimension, extent] = layout.blocks[level];
        digits.push_back({dimension, extent, weights[dimension], stride});
        weights[dimension] *= extent;
        stride *= extent;
    }
    for (int dimension = 0; dimension < std::ssize(weights); ++dimension) {
        const std::int64_t weight = weights[dimension];
        digits.push_back({dimension, layout.padded_extents[dimension] / weight, weight, layout.strides[dimension]});
    }
    std::ranges::sort(digits, std::greater{}, &Digit::stride);
    return digits;
}

}  // namespace

kernel::Kernel packing_kernel(const kernel::Contraction& problem, const BlockedLayout& layout) {
    const std::vector<Digit> digits = digits_of(layout);
    Shape extents(digits.size());
    std::ranges::transform(digits, extents.begin(), &Digit::extent);
    kernel::Builder builder(extents);

    kernel::Coordinates at(layout.strides.size());
    kernel::Index offset;
    for (int axis = 0; axis < std::ssize(digits); ++axis) {
        const Digit& digit = digits[axis];
        at[digit.dimension] = at[digit.dimension] + (builder.axis(axis) * digit.weight);
        offset = offset + (builder.axis(axis) * digit.stride);
    }
    if (problem.groups == 1) at.insert(at.begin(), 0);

    kernel::Coordinates source{(at[0] * problem.out_channels) + at[1]};
    source.insert(source.end(), at.begin() + 3, at.begin() + 3 + std::ssize(problem.spatial));
    source.push_back(at[2]);
    const kernel::Guard inside = kernel::Guard::less(at[0], problem.groups) &&
                                 kernel::Guard::less(at[1], problem.out_channels) &&
                                 kernel::Guard::less(at[2], problem.in_channels);
    builder.store(problem.packed_slot, f32, offset, kernel::load_weight(builder, problem, source, inside));
    return std::move(builder).finish();
}

}  // namespace ferrule::cpu::onednn
