#include "ferrule/ops/regions_of_interest.hpp"

#include <array>
#include <limits>

#include "ferrule/kernel.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/indexing.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/matmul.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/sample.hpp"
#include "ops/with_gradient.hpp"

// Where the data decides how many pixels a bin reads, a kernel loops over them. One that looks for the largest gives
// only its place, so that ordinary operators read it and pass its gradient on. Axis 0 is the height here, and axis 1
// the width.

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

/// The values of the points with these numbers along each axis. Everything broadcasts to
/// [boxes, channels, rows, columns, points down, points across].
Value sample_points(const Value& x, const Value& images, const std::array<Points, 2>& points,
                    const std::array<Value, 2>& numbers, const RoiAlignOptions& options) {
    const Graph graph = x.graph();
    Values pixels;
    Value inside = full(graph, boolean, {}, true);
    for (const int axis : {0, 1}) {
        const auto spread = [&](const Value& v) { return expand_dims(v, {1, 3 - axis, 4, 5}); };
        const Value k = cast(numbers[axis], x.dtype());
        pixels.push_back(spread(points[axis].first) + (k * spread(points[axis].spacing)));
        const Value extent = extent_value(graph, x.extent(2 + axis), x.dtype());
        inside = inside & (pixels[axis] >= -1) & (pixels[axis] <= extent);
        pixels[axis] = clip(pixels[axis], 0, extent - 1);
    }
    const Values terms =
        sample_terms(x, along(images, 0, 6), pixels, {.interpolation = options.interpolation, .border = Border::edge});
    Value total = terms[0];
    for (const Value& term : std::span(terms).subspan(1)) {
        total = options.reduction == RoiReduction::max_term ? maximum(total, term) : total + term;
    }
    return where(inside, total, options.fill);
}

Value align_evenly(const Value& x, const Value& images, const std::array<Points, 2>& points,
                   const RoiAlignOptions& options) {
    const Value k = arange(x.graph(), options.most_points, x.dtype());
    const Value values = sample_points(x, images, points, {along(k, 4, 6), along(k, 5, 6)}, options);
    return options.reduction == RoiReduction::mean ? mean(values, {4, 5}) : max(values, {4, 5});
}

/// The row and column of the first largest term, or of a NaN. Both are 0 if there is none.
std::vector<Scalar> place_of_largest(const Scalar& rows, const Scalar& columns, DType dtype,
                                     const std::function<Scalar(Scalar, Scalar)>& term) {
    Variable best = cast(Scalar(-std::numeric_limits<float>::infinity()), dtype);
    Variable best_row = 0;
    Variable best_column = 0;
    loop_over(rows, [&](const Scalar& row) {
        loop_over(columns, [&](const Scalar& column) {
            const Scalar value = term(row, column);
            // NOLINTNEXTLINE(misc-redundant-expression): only NaN differs from itself.
            if_then(value > best || value != value, [&] {
                best = value;
                best_row = row;
                best_column = column;
            });
        });
    });
    return {best_row, best_column};
}

/// The two pixels around a point along one axis.
struct Neighbours {
    std::array<Scalar, 2> pixels;
    std::array<Scalar, 2> weights;
    /// How fast the second weight grows as the point moves.
    Scalar slope;
    Scalar inside;
};

/// Those of point `k` of one bin of one box.
Neighbours neighbours(const Points& points, const Index& bin, const Scalar& k, const Extent& extent,
                      Interpolation interpolation) {
    const Scalar position = points.first[bin] + (cast(k, points.first.dtype()) * points.spacing[bin]);
    const Scalar last = cast(Scalar(extent - 1), position.dtype());
    const Scalar clamped = clip(position, 0, last);
    const bool is_linear = interpolation == Interpolation::linear;
    const Scalar below = is_linear ? floor(clamped) : round(clamped);
    const Scalar share = (clamped - below) * (is_linear ? 1 : 0);
    return {{cast(below, i64), cast(minimum(below + 1, last), i64)},
            {1 - share, share},
            cast(position > 0 && position < last, position.dtype()) * (is_linear ? 1 : 0),
            position >= -1 && position <= last + 1};
}

/// The bins of all boxes and channels, each with as many points as its size gives it.
struct Bins {
    Value x;
    Value images;
    std::array<Points, 2> points;
    RoiAlignOptions options;

    Extents space() const {
        return {images.extent(0), x.extent(1), points[0].first.extent(1), points[1].first.extent(1)};
    }
    Scalar count(const Index& i, int axis) const { return points[axis].count[{i[0], i[2 + axis]}]; }
    Neighbours around(const Index& i, int axis, const Scalar& k) const {
        return neighbours(points[axis], {i[0], i[2 + axis]}, k, x.extent(2 + axis), options.interpolation);
    }
    Scalar value(const Index& i, const Neighbours& down, const Neighbours& across, double fill) const;
};

Scalar Bins::value(const Index& i, const Neighbours& down, const Neighbours& across, double fill) const {
    const auto term = [&](int row, int column) {
        return x[{images[i[0]], i[1], down.pixels[row], across.pixels[column]}] *
               (down.weights[row] * across.weights[column]);
    };
    const auto join = [&](const Scalar& a, const Scalar& b) {
        return options.reduction == RoiReduction::max_term ? maximum(a, b) : a + b;
    };
    const Scalar total = options.interpolation == Interpolation::nearest
                             ? term(0, 0)
                             : join(join(term(0, 0), term(0, 1)), join(term(1, 0), term(1, 1)));
    return where(down.inside && across.inside, total, fill);
}

Value largest_points(const Bins& bins) {
    const Values place = parallel_for_each(bins.space(), [&](const Index& i) {
        return place_of_largest(
            bins.count(i, 0), bins.count(i, 1), bins.x.dtype(), [&](const Scalar& row, const Scalar& column) {
                return bins.value(i, bins.around(i, 0, row), bins.around(i, 1, column), bins.options.fill);
            });
    });
    const Value values = sample_points(bins.x, bins.images, bins.points,
                                       {expand_dims(place[0], {4, 5}), expand_dims(place[1], {4, 5})}, bins.options);
    const Value counts = expand_dims(bins.points[0].count, {1, 3}) * expand_dims(bins.points[1].count, {1, 2});
    return where(counts > 0, reshape(values, bins.space()), 0);
}

/// The mean of each bin's points. `adjust(axis, k, neighbours)` may change the weights of point `k` along an axis.
Value mean_points(const Bins& bins, double fill, const std::function<void(int, Scalar, Neighbours&)>& adjust = {}) {
    return parallel_for_each(bins.space(), [&](const Index& i) {
        const auto around = [&](int axis, const Scalar& k) {
            Neighbours found = bins.around(i, axis, k);
            if (adjust) adjust(axis, k, found);
            return found;
        };
        const Scalar rows = bins.count(i, 0);
        const Scalar columns = bins.count(i, 1);
        const Scalar total = sum_over(rows, [&](const Scalar& row) {
            const Neighbours down = around(0, row);
            return sum_over(columns,
                            [&](const Scalar& column) { return bins.value(i, down, around(1, column), fill); });
        });
        return where(rows * columns > 0, total / cast(rows * columns, bins.x.dtype()), 0);
    });
}

/// The share of each pixel along one axis in the mean of each bin, as [boxes, bins, pixels].
Value pixel_shares(const Bins& bins, int axis) {
    const Points& points = bins.points[axis];
    const Extent extent = bins.x.extent(2 + axis);
    return parallel_for_each(joined(points.first.shape(), {extent}), [&](const Index& i) {
        const Index bin{i[0], i[1]};
        const Scalar total = sum_over(points.count[bin], [&](const Scalar& k) {
            const Neighbours found = neighbours(points, bin, k, extent, bins.options.interpolation);
            const auto share = [&](int side) {
                return where(found.inside && found.pixels[side] == i[2], found.weights[side], 0);
            };
            return share(0) + share(1);
        });
        return total / cast(maximum(points.count[bin], 1), total.dtype());
    });
}

/// A mean treats the two axes apart, so its gradient is two matrix products, which add overlapping boxes in order.
Value gradient_of_images(const Bins& bins, const Value& gradient) {
    const Value& x = bins.x;
    const Extents space = bins.space();
    const Extent bin_rows = space[0] * space[2];
    const Value by_row = reshape(transpose(gradient, 1, 2), {space[0], space[2] * space[1], space[3]});
    const Value widened = reshape(matmul(by_row, pixel_shares(bins, 1)), {bin_rows, x.extent(1) * x.extent(3)});
    const Value in_image = along(bins.images, 0, 4) == along(arange(x.graph(), x.extent(0)), 2, 4);
    const Value down =
        reshape(where(in_image, expand_dims(pixel_shares(bins, 0), {2}), 0), {bin_rows, x.extent(0) * x.extent(2)});
    return transpose(reshape(matmul(transpose(down), widened), {x.extent(0), x.extent(2), x.extent(1), x.extent(3)}), 1,
                     2);
}

/// That of the points' `first` along an axis, or of their `spacing`, which moves point `k` that many times as far.
Value gradient_of_places(const Bins& bins, const Value& gradient, int moved, bool of_spacing) {
    const Value slopes = mean_points(bins, 0, [&](int axis, const Scalar& k, Neighbours& found) {
        if (axis != moved) return;
        const Scalar slope = of_spacing ? found.slope * cast(k, found.slope.dtype()) : found.slope;
        found.weights = {-slope, slope};
    });
    return sum(gradient * slopes, {1, 3 - moved});
}

Value align_by_size(const Value& x, const Value& images, const std::array<Points, 2>& points,
                    const RoiAlignOptions& options) {
    if (options.reduction != RoiReduction::mean) return largest_points({x, images, points, options});
    const auto bins_of = [&](const Values& in) {
        return Bins{in[0], in[1], {{{in[2], in[3], in[4]}, {in[5], in[6], in[7]}}}, options};
    };
    const auto backward = [&](const Values& in, const Value& /*result*/, const Value& gradient) {
        const Bins bins = bins_of(in);
        Values gradients{gradient_of_images(bins, gradient), bins.images};
        for (const int axis : {0, 1}) {
            gradients.insert(gradients.end(),
                             {gradient_of_places(bins, gradient, axis, false),
                              gradient_of_places(bins, gradient, axis, true), bins.points[axis].count});
        }
        return gradients;
    };
    Values operands{x, images};
    for (const Points& along_axis : points)
        operands.insert(operands.end(), {along_axis.first, along_axis.spacing, along_axis.count});
    return with_gradient(
        "roi_align", operands, [&](const Values& in) { return mean_points(bins_of(in), options.fill); }, backward);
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
        const Values place = parallel_for_each({boxes.extent(0), v.extent(1), bins[0], bins[1]}, [&](const Index& i) {
            const auto first = [&](int axis) { return runs[axis][0][{i[0], i[2 + axis]}]; };
            const auto count = [&](int axis) { return runs[axis][1][{i[0], i[2 + axis]}]; };
            const Scalar image = images[i[0]];
            const Scalar top = first(0);
            const Scalar left = first(1);
            const std::vector<Scalar> best = place_of_largest(
                count(0), count(1), v.dtype(),
                [&](const Scalar& row, const Scalar& column) { return v[{image, i[1], top + row, left + column}]; });
            const Scalar row = (((image * Scalar(v.extent(1))) + i[1]) * Scalar(v.extent(2))) + top + best[0];
            return std::vector{(row * Scalar(v.extent(3))) + left + best[1], count(0) > 0 && count(1) > 0};
        });
        return where(place[1], take(flatten(v), place[0]), 0);
    });
}

}  // namespace ferrule
