#include "compiler/formulas/filter_gradient.hpp"

#include <algorithm>

#include "base/math.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/matmul.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/lowering.hpp"

// A filter's gradient has few elements, each a sum over every pixel of a batch. To fill a device, the pixels are cut
// into parts that become the groups of one contraction, and a reduction adds the parts up. The cut depends on the
// shapes and the device alone, so the order of the sum is fixed.

namespace ferrule::compiler {
namespace {

using namespace ops;

/// About two tiles of 128 x 128 sums for each multiprocessor of a large GPU.
constexpr std::int64_t wanted_tiles = 256;
/// A device with matrix units stays mostly idle with fewer.
constexpr std::int64_t least_tiles = 32;
constexpr std::int64_t tile_side = 128;
/// A shorter sum would cost more to store and add than to make.
constexpr std::int64_t least_depth = 1024;
/// A longer one loses precision.
constexpr std::int64_t most_depth = 1 << 17;
/// The samples of a part lie side by side in memory, and fewer than this make short loads.
constexpr std::int64_t least_samples = 32;

std::int64_t size(const Value& x, int axis) {
    return x.extent(axis).evaluate({});
}

std::int64_t count_tiles(std::int64_t groups, std::int64_t rows, std::int64_t columns) {
    return groups * ceil_div(rows, tile_side) * ceil_div(columns, tile_side);
}

std::int64_t count_parts(std::int64_t tiles, std::int64_t depth) {
    return std::max<std::int64_t>(std::min(wanted_tiles / tiles, depth / least_depth), 1);
}

/// The parts of a batch of images: so many runs of samples, each in bands of so many rows.
struct Cut {
    std::int64_t runs;
    std::int64_t rows;
};

/// Bands overlap, and make rearranging the input much more than a transposition, so runs alone serve where they can.
Cut cut_batch(std::int64_t samples, const Shape& pixels, std::int64_t tiles, const device::Traits& traits) {
    const auto runs_up_to = [&](std::int64_t most) {
        std::int64_t runs = std::max<std::int64_t>(most, 1);
        while (samples % runs != 0) --runs;
        return runs;
    };
    const std::int64_t depth = samples * element_count(pixels);
    const std::int64_t wanted = count_parts(tiles, depth);
    const std::int64_t runs = runs_up_to(std::min(wanted, samples / (least_samples / 2)));
    const bool starves = !traits.fast_halves.empty() && tiles * runs < least_tiles;
    if (!starves && depth / runs <= most_depth) return {runs, pixels[0]};
    const std::int64_t rows = ceil_div(pixels[0], wanted);
    return {runs_up_to(std::min(wanted / ceil_div(pixels[0], rows), samples / least_samples)), rows};
}

Value add_parts(const Value& parts, int axis) {
    return narrow(sum(widen(parts), axis), parts.dtype());
}

/// Without spatial axes it is the product of two matrices with many rows.
Value of_matrices(const Value& x, const Value& gradient) {
    const std::int64_t samples = size(x, 0);
    const std::int64_t wanted = count_parts(count_tiles(1, size(gradient, 1), size(x, 1)), samples);
    const std::int64_t depth = round_up(ceil_div(samples, wanted), least_samples);
    const std::int64_t parts = ceil_div(samples, depth);
    if (parts == 1) return matmul(transpose(gradient), x);
    const auto divided = [&](const Value& matrix) {
        return reshape(pad(matrix, {0, 0}, {(parts * depth) - samples, 0}), {parts, depth, matrix.extent(1)});
    };
    return add_parts(matmul(transpose(divided(gradient)), divided(x)), 0);
}

/// The input with its padding, and exactly as long as the windows of `outputs` reach.
Value reached(Value x, const ir::FilterGradient& filter, const Shape& outputs) {
    const ir::Conv& conv = filter.conv;
    Extents lengths;
    Extents after;
    for (const int i : all_axes(outputs.size())) {
        lengths.push_back(((filter.window[i] - 1) * conv.dilations[i]) + ((outputs[i] - 1) * conv.strides[i]) + 1);
        after.push_back(Extent::max(lengths[i] - x.extent(i + 2) - conv.pad_before[i], 0));
    }
    x = pad(x, conv.pad_before, after);
    for (const int i : all_axes(outputs.size())) x = narrow(x, i + 2, 0, lengths[i]);
    return x;
}

Shape spatial(const Value& x) {
    return ir::fixed_shape(part(x.shape(), 2, x.rank())).value();
}

/// With one input channel to a group, a contraction would leave its tiles empty.
Value of_depthwise(const Value& x, const Value& gradient, const ir::FilterGradient& filter) {
    const Shape outputs = spatial(gradient);
    const int count = static_cast<int>(outputs.size());
    const ir::Window window{ir::fixed_shape(filter.window).value(), filter.conv.strides, filter.conv.dilations};
    const Value taps = expand_dims(emit(window, {widen(reached(x, filter, outputs))}), {2});
    const Extents divided = joined({x.extent(0), x.extent(1), -1}, ir::to_extents(outputs));
    Axes summed = axes_from(3, 3 + count);
    summed.push_back(0);
    const Value sums = sum(taps * reshape(widen(gradient), joined(divided, Extents(count, 1))), summed);
    return narrow(reshape(sums, joined({-1, 1}, filter.window)), x.dtype());
}

/// A convolution in which samples and channels change places, as do strides and dilations, and the result's gradient is
/// the filter.
Value of_convolution(const Value& x, const Value& gradient, const ir::FilterGradient& filter,
                     const device::Traits& traits) {
    const ir::Conv& conv = filter.conv;
    const int rank = x.rank();
    const std::int64_t inputs = size(x, 1) / conv.groups;
    const std::int64_t outputs = size(gradient, 1) / conv.groups;
    Shape pixels = spatial(gradient);
    const std::int64_t tiles = count_tiles(conv.groups, inputs * ir::product(filter.window).evaluate({}), outputs);
    const Cut parts_of_batch = cut_batch(size(x, 0), pixels, tiles, traits);
    const std::int64_t runs = parts_of_batch.runs;
    const std::int64_t rows = parts_of_batch.rows;
    const std::int64_t bands = ceil_div(pixels[0], rows);
    const std::int64_t samples = size(x, 0) / runs;

    Extents missing(rank - 2, 0);
    missing[0] = (bands * rows) - pixels[0];
    pixels[0] = bands * rows;
    const std::int64_t band =
        ((filter.window[0].evaluate({}) - 1) * conv.dilations[0]) + ((rows - 1) * conv.strides[0]) + 1;

    // Both operands become [runs, samples, groups, channels, bands, rows of a band, other spatial axes...].
    Axes rows_last = all_axes(rank);
    std::rotate(rows_last.begin() + 2, rows_last.begin() + 3, rows_last.end());
    Axes rows_first = all_axes(rank + 1);
    std::rotate(rows_first.begin() + 2, rows_first.end() - 2, rows_first.end());
    const ir::Window cut{{band}, {rows * conv.strides[0]}, {1}};
    const Value banded = permute(emit(cut, {permute(reached(x, filter, pixels), rows_last)}), rows_first);
    const Extents input_band = part(banded.shape(), 3, rank + 1);
    const Extents output_band = joined({rows}, part(gradient.shape(), 3, rank));
    const auto arranged = [&](const Value& v, std::int64_t channels, const Extents& extents, Axes order) {
        std::ranges::copy(axes_from(5, rank + 3), std::back_inserter(order));
        return permute(reshape(v, joined({runs, samples, conv.groups, channels, bands}, extents)), order);
    };
    const Value image = flatten(arranged(banded, inputs, input_band, {3, 4, 0, 2, 1}), 1, 4);
    const Value weights =
        flatten(arranged(pad(gradient, Extents(rank - 2, 0), missing), outputs, output_band, {4, 0, 2, 3, 1}), 0, 3);

    const Extents none(rank - 2, 0);
    const Value parts =
        emit(ir::Conv{conv.dilations, conv.strides, none, none, bands * runs * conv.groups}, {image, weights});
    return transpose(add_parts(reshape(parts, joined({inputs, bands * runs, -1}, filter.window)), 1), 0, 1);
}

}  // namespace

Value filter_gradient(const Value& x, const Value& gradient, const ir::FilterGradient& filter,
                      const device::Traits& traits) {
    if (ir::product(x.shape()) == 0 || ir::product(gradient.shape()) == 0) {
        return full(x.graph(), x.dtype(), joined({gradient.extent(1), x.extent(1) / filter.conv.groups}, filter.window),
                    0);
    }
    if (filter.window.empty()) return of_matrices(x, gradient);
    const bool is_depthwise = filter.conv.groups > 1 && x.extent(1) == filter.conv.groups;
    return is_depthwise ? of_depthwise(x, gradient, filter) : of_convolution(x, gradient, filter, traits);
}

}  // namespace ferrule::compiler
