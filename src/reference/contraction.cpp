#include "base/shape.hpp"
#include "reference/lanes.hpp"
#include "reference/offsets.hpp"
#include "reference/primitives.hpp"

namespace ferrule::reference {
namespace {

/// Integers of either sign multiply and add alike, and without a sign they may wrap around.
template <class Function>
HostArray with_product_lane(DType type, Function function) {
    return is_float(type) ? function(std::type_identity<double>{}) : function(std::type_identity<std::uint64_t>{});
}

template <class Lane>
void add_scaled(Lane* sums, const Lane* row, Lane factor, std::int64_t count) {
    for (std::int64_t i = 0; i < count; ++i) sums[i] += row[i] * factor;
}

Shape spatial(const Shape& shape) {
    return {shape.begin() + 2, shape.end()};
}

/// For each output pixel, the input pixel that one tap of the window meets.
Offsets tap_positions(const ir::Conv& conv, const Shape& input, const Shape& window, const Shape& output,
                      std::int64_t tap) {
    const Shape strides = dense_strides(input);
    const Shape window_strides = dense_strides(window);
    std::vector<Offsets> axes;
    for (const int axis : all_axes(input.size())) {
        const std::int64_t shift = tap / window_strides[axis] % window[axis] * conv.dilations[axis];
        axes.push_back(progression(output[axis], conv.strides[axis], shift - conv.pad_before[axis].evaluate({})));
        for (std::int64_t& i : axes.back()) i = i >= 0 && i < input[axis] ? i * strides[axis] : outside;
    }
    Offsets positions;
    for_each_position(axes, [&](std::int64_t position) { positions.push_back(position); });
    return positions;
}

template <class Lane>
std::vector<Lane> convolve(const ir::Conv& conv, const HostArray& input, const HostArray& filter, const Shape& shape) {
    const std::vector<Lane> image = to_lanes<Lane>(input);
    const std::vector<Lane> weights = to_lanes<Lane>(filter);
    const std::int64_t taps = element_count(spatial(filter.shape()));
    const std::int64_t input_pixels = element_count(spatial(input.shape()));
    const std::int64_t pixels = element_count(spatial(shape));
    const std::int64_t group_inputs = filter.shape()[1];
    const std::int64_t group_outputs = shape[1] / conv.groups;

    std::vector<Lane> sums(element_count(shape));
    std::vector<Lane> shifted(pixels);
    for (std::int64_t tap = 0; tap < taps; ++tap) {
        const Offsets positions =
            tap_positions(conv, spatial(input.shape()), spatial(filter.shape()), spatial(shape), tap);
        for (std::int64_t plane = 0; plane < shape[0] * input.shape()[1]; ++plane) {
            for (std::int64_t i = 0; i < pixels; ++i) {
                shifted[i] = positions[i] == outside ? 0 : image[(plane * input_pixels) + positions[i]];
            }
            const std::int64_t first = plane / group_inputs * group_outputs;
            for (std::int64_t target = first; target < first + group_outputs; ++target) {
                const std::int64_t pair = (target % shape[1] * group_inputs) + (plane % group_inputs);
                add_scaled(&sums[target * pixels], shifted.data(), weights[(pair * taps) + tap], pixels);
            }
        }
    }
    return sums;
}

template <class Lane>
std::vector<Lane> correlate(const ir::Conv& conv, const HostArray& input, const HostArray& result, const Shape& shape) {
    const std::vector<Lane> image = to_lanes<Lane>(input);
    const std::vector<Lane> gradient = to_lanes<Lane>(result);
    const std::int64_t taps = element_count(spatial(shape));
    const std::int64_t input_pixels = element_count(spatial(input.shape()));
    const std::int64_t pixels = element_count(spatial(result.shape()));

    std::vector<Lane> sums(element_count(shape));
    for (std::int64_t tap = 0; tap < taps; ++tap) {
        const Offsets positions =
            tap_positions(conv, spatial(input.shape()), spatial(shape), spatial(result.shape()), tap);
        for (std::int64_t plane = 0; plane < result.shape()[0] * shape[0]; ++plane) {
            const std::int64_t first = plane / (shape[0] / conv.groups) * shape[1];
            for (std::int64_t channel = 0; channel < shape[1]; ++channel) {
                Lane& sum = sums[(((plane % shape[0] * shape[1]) + channel) * taps) + tap];
                for (std::int64_t i = 0; i < pixels; ++i) {
                    if (positions[i] == outside) continue;
                    sum += image[((first + channel) * input_pixels) + positions[i]] * gradient[(plane * pixels) + i];
                }
            }
        }
    }
    return sums;
}

}  // namespace

HostArray compute(const ir::FilterGradient& filter, Operands operands, const Shape& shape) {
    return with_product_lane(operands[0].dtype(), [&]<class Lane>(std::type_identity<Lane>) {
        return from_lanes(correlate<Lane>(filter.conv, operands[0], operands[1], shape), operands[0].dtype(), shape);
    });
}

HostArray compute(const ir::Matmul& /*matmul*/, Operands operands, const Shape& shape) {
    const std::int64_t m = shape[shape.size() - 2];
    const std::int64_t n = shape.back();
    const std::int64_t k = operands[0].shape().back();
    const std::int64_t batch_stride = operands[1].shape().size() == 2 ? 0 : k * n;
    return with_product_lane(operands[0].dtype(), [&]<class Lane>(std::type_identity<Lane>) {
        const std::vector<Lane> left = to_lanes<Lane>(operands[0]);
        const std::vector<Lane> right = to_lanes<Lane>(operands[1]);
        std::vector<Lane> sums(element_count(shape));
        for (std::int64_t row = 0; row * n < std::ssize(sums); ++row) {
            for (std::int64_t i = 0; i < k; ++i) {
                add_scaled(&sums[row * n], &right[(row / m * batch_stride) + (i * n)], left[(row * k) + i], n);
            }
        }
        return from_lanes(sums, operands[0].dtype(), shape);
    });
}

HostArray compute(const ir::Conv& conv, Operands operands, const Shape& shape) {
    return with_product_lane(operands[0].dtype(), [&]<class Lane>(std::type_identity<Lane>) {
        return from_lanes(convolve<Lane>(conv, operands[0], operands[1], shape), operands[0].dtype(), shape);
    });
}

}  // namespace ferrule::reference
