#include "ferrule/ops/regions_of_interest.hpp"

#include <array>

#include "ferrule/kernel.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/lowering.hpp"
#include "ops/sample.hpp"

// Where the data decides how many pixels a bin reads, the operator is a kernel with loops. Axis 0 is the height here,
// and axis 1 the width.

namespace ferrule {
namespace {

using namespace ops;

void check_operands(const Value& x, const Value& boxes, const Value& samples, const Shape& bins) {
    require_float(boxes);
    require(x.rank() == 4, "the images need 4 axes, not {}", x.rank());
    require(boxes.rank() == 2 && boxes.extent(1).number().value_or(4) == 4, "the boxes are {}, not [boxes, 4]",
            to_string(boxes.shape()));
    require(is_integer(samples.dtype()), "the numbers of the images are {}, not integers", to_string(samples.dtype()));
    require(bins.size() == 2 && bins[0] > 0 && bins[1] > 0, "the bins are {}, not two positive numbers",
            to_string(bins));
}

/// Each box's image, clamped as any index is.
Value image_numbers(const Value& x, const Value& boxes, const Value& samples) {
    return broadcast_to(clip(cast(samples, i64), 0, extent_value(x.graph(), x.extent(0) - 1)), {boxes.extent(0)});
}

/// The first and last coordinate of each box along one axis, as [boxes, 1].
std::array<Value, 2> edges(const Value& boxes, int axis) {
    return {narrow(boxes, 1, 1 - axis, 1), narrow(boxes, 1, 3 - axis, 1)};
}

/// The points along one axis: point `k` of a bin lies at `first + k * spacing`. All three are [boxes, bins].
struct Points {
    Value first;
    Value spacing;
    Value count;
};

Points place_points(const Value& boxes, int axis, std::int64_t bins, const RoiAlignOptions& options) {
    const auto [start, end] = edges((boxes * options.scale) - options.pixel_offset, axis);
    const Value size = options.least_size == 0 ? end - start : maximum(end - start, options.least_size);
    const Value count = clip(ceil(size / bins), options.fewest_points, options.most_points);
    const Value spacing = size / maximum((count * bins) - (options.align_corners ? 1 : 0), 1);
    const Value before = (arange(boxes.graph(), bins, boxes.dtype()) * count) + (options.align_corners ? 0 : 0.5);
    const Value first = start + (before * spacing);
    return {first, broadcast_to(spacing, first.shape()), broadcast_to(cast(count, i64), first.shape())};
}

Value align_evenly(const Value& x, const Value& images, const std::array<Points, 2>& points,
                   const RoiAlignOptions& options) {
    // Everything broadcasts to [boxes, channels, rows, columns, points down, points across].
    const Graph graph = x.graph();
    Values pixels;
    Value inside = full(graph, boolean, {}, true);
    for (const int axis : {0, 1}) {
        const auto spread = [&](const Value& v) { return expand_dims(v, {1, 3 - axis, 4, 5}); };
        const Value k = along(arange(graph, options.most_points, x.dtype()), 4 + axis, 6);
        pixels.push_back(spread(points[axis].first) + (k * spread(points[axis].spacing)));
        const Value extent = extent_value(graph, x.extent(2 + axis), x.dtype());
        inside = inside & (pixels[axis] >= -1) & (pixels[axis] <= extent);
        pixels[axis] = clip(pixels[axis], 0, extent - 1);
    }
    const Value planes =
        (along(images, 0, 6) * extent_value(graph, x.extent(1))) + along(arange(graph, x.extent(1)), 1, 6);
    const Values terms =
        sample_terms(x, planes, pixels, {.interpolation = options.interpolation, .border = Border::edge});
    Value total = terms[0];
    for (const Value& term : std::span(terms).subspan(1)) {
        total = options.reduction == RoiReduction::max_term ? maximum(total, term) : total + term;
    }
    total = where(inside, total, options.fill);
    return options.reduction == RoiReduction::mean ? mean(total, {4, 5}) : max(total, {4, 5});
}

/// The two pixels around a point along one axis, and the weight of the second.
struct Neighbours {
    std::array<Scalar, 2> pixels;
    Scalar share;
    Scalar inside;
};

Neighbours neighbours(const Scalar& position, const Extent& extent, Interpolation interpolation) {
    const Scalar last = cast(Scalar(extent - 1), position.dtype());
    const Scalar clamped = clip(position, 0, last);
    const Scalar below = interpolation == Interpolation::nearest ? round(clamped) : floor(clamped);
    return {{cast(below, i64), cast(minimum(below + 1, last), i64)},
            clamped - below,
            position >= -1 && position <= last + 1};
}

Scalar point_value(const Value& x, const Scalar& image, const Scalar& channel, const Neighbours& down,
                   const Neighbours& across, const RoiAlignOptions& options) {
    const auto pixel = [&](int row, int column) {
        return x[{image, channel, down.pixels[row], across.pixels[column]}];
    };
    const auto term = [&](int row, int column) {
        return pixel(row, column) *
               ((row == 0 ? 1 - down.share : down.share) * (column == 0 ? 1 - across.share : across.share));
    };
    const auto join = [&](const Scalar& a, const Scalar& b) {
        return options.reduction == RoiReduction::max_term ? maximum(a, b) : a + b;
    };
    const Scalar value = options.interpolation == Interpolation::nearest
                             ? pixel(0, 0)
                             : join(join(term(0, 0), term(0, 1)), join(term(1, 0), term(1, 1)));
    return where(down.inside && across.inside, value, options.fill);
}

Value align_by_size(const Value& x, const Value& images, const std::array<Points, 2>& points,
                    const RoiAlignOptions& options) {
    const bool averages = options.reduction == RoiReduction::mean;
    const auto combine = averages ? sum_over : max_over;
    const Extents space{images.extent(0), x.extent(1), points[0].first.extent(1), points[1].first.extent(1)};
    return parallel_for_each(space, [&](const Index& i) {
        const auto of_bin = [&](const Value& table, int axis) { return table[{i[0], i[2 + axis]}]; };
        const auto around = [&](int axis, const Scalar& k) {
            const Scalar position =
                of_bin(points[axis].first, axis) + (cast(k, x.dtype()) * of_bin(points[axis].spacing, axis));
            return neighbours(position, x.extent(2 + axis), options.interpolation);
        };
        const Scalar image = images[i[0]];
        const Scalar rows = of_bin(points[0].count, 0);
        const Scalar columns = of_bin(points[1].count, 1);
        const Scalar total = combine(rows, [&](const Scalar& row) {
            const Neighbours down = around(0, row);
            return combine(columns, [&](const Scalar& column) {
                return point_value(x, image, i[1], down, around(1, column), options);
            });
        });
        return where(rows * columns > 0, averages ? total / cast(rows * columns, x.dtype()) : total, 0);
    });
}

/// The first pixel of each bin along one axis and the number of its pixels, as [boxes, bins].
std::array<Value, 2> pixel_runs(const Value& boxes, int axis, std::int64_t bins, const Extent& extent) {
    const auto [start, end] = edges(sign(boxes) * floor(abs(boxes) + 0.5), axis);
    const Value size = maximum(end - start + 1, 1) / bins;
    const Value bin = arange(boxes.graph(), bins, boxes.dtype());
    const auto within = [&](const Value& pixel) {
        return clip(cast(start + pixel, i64), 0, extent_value(boxes.graph(), extent));
    };
    const Value first = within(floor(bin * size));
    return {first, within(ceil((bin + 1) * size)) - first};
}

}  // namespace

Value roi_align(const Value& x, const Value& boxes, const Value& samples, const Shape& bins,
                const RoiAlignOptions& options) {
    return float_formula("roi_align", x, [&](const Value& v) {
        check_operands(v, boxes, samples, bins);
        require(options.interpolation != Interpolation::cubic, "the interpolation must be nearest or linear");
        require(options.fewest_points >= 0 && options.most_points >= std::max<std::int64_t>(options.fewest_points, 1),
                "a bin cannot have from {} to {} points", options.fewest_points, options.most_points);
        const Value corners = cast(boxes, v.dtype());
        const std::array points{place_points(corners, 0, bins[0], options), place_points(corners, 1, bins[1], options)};
        const Value images = image_numbers(v, boxes, samples);
        return (options.fewest_points == options.most_points ? align_evenly : align_by_size)(v, images, points,
                                                                                             options);
    });
}

Value roi_pool(const Value& x, const Value& boxes, const Value& samples, const Shape& bins, double scale) {
    return float_formula("roi_pool", x, [&](const Value& v) {
        check_operands(v, boxes, samples, bins);
        const Value corners = widen(boxes) * scale;
        const std::array runs{pixel_runs(corners, 0, bins[0], v.extent(2)),
                              pixel_runs(corners, 1, bins[1], v.extent(3))};
        const Value images = image_numbers(v, boxes, samples);
        return parallel_for_each({boxes.extent(0), v.extent(1), bins[0], bins[1]}, [&](const Index& i) {
            const auto first = [&](int axis) { return runs[axis][0][{i[0], i[2 + axis]}]; };
            const auto count = [&](int axis) { return runs[axis][1][{i[0], i[2 + axis]}]; };
            const Scalar image = images[i[0]];
            const Scalar top = first(0);
            const Scalar left = first(1);
            const Scalar largest = max_over(count(0), [&](const Scalar& row) {
                return max_over(count(1),
                                [&](const Scalar& column) { return v[{image, i[1], top + row, left + column}]; });
            });
            return where(count(0) > 0 && count(1) > 0, largest, 0);
        });
    });
}

}  // namespace ferrule
