#include "ferrule/ops/convolution.hpp"

#include <utility>

#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ops/lowering.hpp"
#include "ops/sliding.hpp"

namespace ferrule {
namespace {

using namespace ops;

Extents spatial(const Value& x) {
    return part(x.shape(), 2, x.rank());
}

void check_operands(const Value& x, const Value& weights, std::int64_t groups) {
    require_rank(x, 3);
    if (weights.rank() != x.rank()) {
        fail("the input {} and the weights {} differ in rank", to_string(x.shape()), to_string(weights.shape()));
    }
    require(groups > 0, "the number of groups is {}", groups);
}

Value add_bias(const Value& x, const std::optional<Value>& bias) {
    return bias ? x + broadcast_to(along(*bias, 1, x.rank()), x.shape()) : x;
}

/// Puts `dilation - 1` zeros after each tap along one axis.
Value dilate(const Value& weights, int axis, std::int64_t dilation) {
    Extents after(weights.rank() + 1, 0);
    after[axis + 1] = dilation - 1;
    const Value spread = pad(expand_dims(weights, {axis + 1}), Extents(after.size(), 0), after);
    return narrow(flatten(spread, axis, axis + 1), axis, 0, ((weights.extent(axis) - 1) * dilation) + 1);
}

/// Output pixel `q * stride + r` of a transposed convolution meets only the taps `r`, `r + stride`, ... So each phase
/// `r` is a plain convolution over `q`, and these are the weights of all phases, side by side as output channels.
/// Within a group the channels of one phase lie together, as they do in one pixel of the result.
Value phase_weights(Value weights, const Shape& strides, std::int64_t groups) {
    const int count = static_cast<int>(strides.size());
    const Extent inputs = weights.extent(0) / groups;
    Extents divided{groups, inputs, weights.extent(1)};
    Extents merged{weights.extent(1) * groups * element_count(strides), inputs};
    Extents missing;
    Axes order{0};
    for (int i = 0; i < count; ++i) {
        const Extent taps = (weights.extent(i + 2) + strides[i] - 1) / strides[i];
        missing.push_back((taps * strides[i]) - weights.extent(i + 2));
        divided.insert(divided.end(), {taps, strides[i]});
        merged.push_back(taps);
        order.push_back((2 * i) + 4);
    }
    order.insert(order.end(), {2, 1});
    for (int i = 0; i < count; ++i) order.push_back((2 * i) + 3);
    weights = reshape(permute(reshape(pad(weights, Extents(count, 0), missing), divided), order), merged);
    for (int i = 0; i < count; ++i) weights = flip(weights, i + 2);
    return weights;
}

/// Moves the phases from the channels into the pixels.
Value interleave(const Value& phases, const Shape& strides, std::int64_t groups) {
    const int count = static_cast<int>(strides.size());
    Extents merged{phases.extent(0), phases.extent(1) / element_count(strides)};
    const Extents channels = joined(joined({groups}, ir::to_extents(strides)), {merged[1] / groups});
    const Value divided = reshape(phases, joined(joined({merged[0]}, channels), spatial(phases)));
    Axes order{0, 1, 2 + count};
    for (int i = 0; i < count; ++i) {
        order.insert(order.end(), {3 + count + i, 2 + i});
        merged.push_back(phases.extent(i + 2) * strides[i]);
    }
    return reshape(permute(divided, order), merged);
}

/// How many zeros before the taps make the padding a multiple of the stride, if that costs no further tap of a phase.
/// The first pixel of the result is then the first that is computed, and no slice has to follow.
std::int64_t alignment(const Extent& span, const Extent& padding, std::int64_t stride) {
    const std::int64_t zeros = (stride - (padding.number().value_or(0) % stride)) % stride;
    return (span + zeros - 1) / stride == (span - 1) / stride ? zeros : 0;
}

}  // namespace

Value conv(const Value& x, const Value& weights, const ConvOptions& options) {
    return named("conv", x, [&] {
        check_operands(x, weights, options.groups);
        const Sliding s =
            make_sliding(spatial(x), spatial(weights), options.strides, options.dilations, options.padding);
        for (const Extent& amount : s.after) require(amount.number().value_or(0) >= 0, "the padding is negative");
        return add_bias(emit(ir::Conv{s.strides, s.dilations, s.before, s.after, options.groups}, {x, weights}),
                        options.bias);
    });
}

Value conv_transpose(const Value& x, const Value& weights, const ConvTransposeOptions& options) {
    return named("conv_transpose", x, [&] {
        check_operands(x, weights, options.groups);
        Sliding s = make_sliding(spatial(weights), options.strides, options.dilations, options.padding);
        const std::size_t count = s.strides.size();
        const Shape extra = for_each_axis(options.output_padding, count, "amounts of output padding");

        ir::Conv plain{Shape(count, 1), s.dilations, {}, {}, options.groups};
        Value filter = weights;
        Extents starts;
        Extents extents;
        for (const int i : all_axes(count)) {
            const std::int64_t stride = s.strides[i];
            const Extent input = x.extent(i + 2);
            if (const auto same = options.padding.same()) share_padding(s, i, s.spans[i] + extra[i] - stride, *same);
            if (stride > 1 && s.dilations[i] > 1) filter = dilate(filter, i + 2, std::exchange(plain.dilations[i], 1));
            extents.push_back(((input - 1) * stride) + s.spans[i] + extra[i] - s.before[i] - s.after[i]);
            Extents zeros(count, 0);
            zeros[i] = alignment(s.spans[i], s.before[i], stride);
            filter = pad(filter, zeros, Extents(count, 0));
            s.before[i] = s.before[i] + zeros[i];

            // Padding by `reach` would give every `q` from 0 on. Only those that the result needs are computed.
            const Extent reach = (s.spans[i] - 1) / stride;
            plain.pad_before.push_back(Extent::max(reach - (s.before[i] / stride), 0));
            plain.pad_after.push_back(Extent::max(((s.before[i] + extents[i] - 1) / stride) + 1 - input, 0));
            starts.push_back(s.before[i] - ((reach - plain.pad_before[i]) * stride));
        }

        const Value phases = emit(std::move(plain), {x, phase_weights(filter, s.strides, options.groups)});
        std::optional<Value> bias;
        if (options.bias) {
            const Value channels = broadcast_to(*options.bias, {weights.extent(1) * options.groups});
            bias = flatten(repeat(reshape(channels, {options.groups, 1, -1}), {1, element_count(s.strides), 1}));
        }
        Value result = interleave(add_bias(phases, bias), s.strides, options.groups);
        for (const int i : all_axes(count)) result = narrow(result, i + 2, starts[i], extents[i]);
        return result;
    });
}

}  // namespace ferrule
