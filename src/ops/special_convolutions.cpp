#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/convolution.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/movement.hpp"
#include "ops/lowering.hpp"
#include "ops/sample.hpp"
#include "ops/sliding.hpp"

namespace ferrule {
namespace {

using namespace ops;

/// Where along one axis each tap of each window lies before it is displaced, as [taps, windows].
Value resting_positions(const Value& like, const Sliding& sliding, const Extents& window, const Extents& output,
                        int axis) {
    const Graph graph = like.graph();
    const int count = static_cast<int>(window.size());
    const Value taps = along(arange(graph, window[axis]) * sliding.dilations[axis], axis, 2 * count);
    const Value starts = along(arange(graph, output[axis]) * sliding.strides[axis], count + axis, 2 * count);
    const Value positions =
        broadcast_to(taps + starts - extent_value(graph, sliding.before[axis]), joined(window, output));
    return cast(reshape(positions, {ir::product(window), ir::product(output)}), like.dtype());
}

}  // namespace

Value deform_conv(const Value& x, const Value& weights, const Value& offsets, const std::optional<Value>& mask,
                  const ConvOptions& options) {
    return named("deform_conv", x, [&] {
        require_float(x);
        require_float(offsets);
        // An ordinary convolution checks the operands and gives the extents. Nothing reads it, so it is never computed.
        const Extents result = conv(x, weights, options).shape();
        const int count = x.rank() - 2;
        const Extents input = part(x.shape(), 2, x.rank());
        const Extents window = part(weights.shape(), 2, x.rank());
        const Extents output = part(result, 2, x.rank());
        const Sliding sliding = make_sliding(input, window, options.strides, options.dilations, options.padding);
        const Extent taps = ir::product(window);
        const Extent windows = ir::product(output);
        const Extent sets = offsets.extent(1) / (taps * count);
        require(sets != 0, "the offsets need {} channels for each set", to_string(taps * count));

        const Extent batch = x.extent(0) * sets;
        const Value planes = reshape(widen(x), joined({batch, x.extent(1) / sets}, input));
        const Value fitted = broadcast_to(widen(offsets), joined({x.extent(0), sets * taps * count}, output));
        const Value shifts = reshape(fitted, {batch, 1, taps, count, windows});
        Values pixels;
        for (int axis = 0; axis < count; ++axis) {
            pixels.push_back(flatten(
                squeeze(narrow(shifts, 3, axis, 1), {3}) + resting_positions(shifts, sliding, window, output, axis),
                2));
        }
        Value samples = sample(planes, each_image(planes), pixels, {});
        if (mask) samples = samples * reshape(widen(*mask), {batch, 1, taps * windows});
        const Value columns = reshape(narrow(samples, x.dtype()), {x.extent(0), x.extent(1) * taps, windows});
        return reshape(
            conv(columns, expand_dims(flatten(weights, 1), {2}), {.bias = options.bias, .groups = options.groups}),
            result);
    });
}

CausalConvResult causal_conv(const Value& x, const Value& weights, const CausalConvOptions& options) {
    return named("causal_conv", x, [&] {
        require(x.rank() == 3 && weights.rank() == 3, "the signal and the weights need 3 axes");
        const Extent kept = weights.extent(2) - 1;
        const Value whole = options.past ? concat({broadcast_to(*options.past, {x.extent(0), x.extent(1), kept}), x}, 2)
                                         : pad(x, {kept}, {0});
        return CausalConvResult{
            conv(whole, weights, {.bias = options.bias, .groups = fixed(weights.extent(0), "the number of channels")}),
            narrow(whole, 2, x.extent(2), kept)};
    });
}

}  // namespace ferrule
