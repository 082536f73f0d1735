#include "ferrule/ops/resize.hpp"

#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/indexing.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/lowering.hpp"
#include "ops/resample.hpp"

namespace ferrule {
namespace ops {
namespace {

/// Output pixel `i` lies at `(i * step + offset) / divisor` in the input. Whole terms keep ties exact.
struct Placement {
    Extent step;
    Extent offset;
    Extent divisor;
};

Placement place(const Extent& input, const Resampling& axis, Coordinates coordinates) {
    const auto& [p, q] = axis.scale;
    switch (coordinates) {
    case Coordinates::asymmetric: return {q, 0, p};
    case Coordinates::align_corners: return {(input - 1) * q, 0, Extent::max((input * p) - q, 1)};
    case Coordinates::half_pixel_symmetric: return {q * 2, q - p + (input * p) - (axis.extent * q), p * 2};
    case Coordinates::pytorch_half_pixel: return {q * 2, (q - p) * is_less(1, axis.extent), p * 2};
    case Coordinates::half_pixel_to_corner: return {q * 2, q, p * 2};
    case Coordinates::half_pixel: break;
    }
    return {q * 2, q - p, p * 2};
}

/// The input coordinate of each output pixel, in f64. It depends on no input, so the compiler folds what follows from
/// it.
Value sources(const Value& x, int axis, const Resampling& to, Coordinates coordinates) {
    const Graph graph = x.graph();
    const Placement at = place(x.extent(axis), to, coordinates);
    const auto real = [&](const Extent& extent) { return extent_value(graph, extent, f64); };
    if (to.crop) {
        // A single pixel lies in the middle.
        const Value steps = arange(graph, to.extent, f64) + (real(is_less(to.extent, 2)) * 0.5);
        const Value share = steps / real(Extent::max(to.extent - 1, 1));
        return ((share * (to.crop->end - to.crop->start)) + to.crop->start) * real(x.extent(axis) - 1);
    }
    return (((arange(graph, to.extent, f64) * real(at.step)) + real(at.offset)) / real(at.divisor)) + to.shift;
}

/// Gather clamps at the far end, but would count a negative index from there.
Value index_of(const Value& pixel) {
    return cast(maximum(pixel, 0), i32);
}

Value nearest(const Value& source, Rounding rounding) {
    switch (rounding) {
    case Rounding::half_down: return ceil(source - 0.5);
    case Rounding::half_up: return floor(source + 0.5);
    case Rounding::ceil: return ceil(source);
    case Rounding::floor: break;
    }
    return floor(source);
}

/// How often each pixel is repeated, if that is all that happens to the axis.
std::optional<std::int64_t> repeat_count(const Extent& input, const Resampling& to, const ResizeOptions& options) {
    if (input == 0 || to.shift != 0 || (to.crop && (to.crop->start != 0 || to.crop->end != 1))) return std::nullopt;
    const std::int64_t count = (to.extent / input).number().value_or(0);
    if (count < 1 || to.extent != input * count || to.scale.numerator != to.scale.denominator * count)
        return std::nullopt;
    if (count == 1) return 1;
    if (options.interpolation != Interpolation::nearest) return std::nullopt;
    if (options.coordinates == Coordinates::half_pixel_to_corner) {
        return options.rounding == Rounding::floor ? std::optional(count) : std::nullopt;
    }
    const bool repeats =
        options.coordinates == Coordinates::asymmetric
            ? options.rounding == Rounding::floor || (count == 2 && options.rounding == Rounding::half_down)
            : options.coordinates != Coordinates::align_corners &&
                  (options.rounding == Rounding::half_down || options.rounding == Rounding::half_up);
    return repeats ? std::optional(count) : std::nullopt;
}

Value interpolate(const Value& x, int axis, const Resampling& to, const ResizeOptions& options) {
    const Graph graph = x.graph();
    const auto& [p, q] = to.scale;
    const Fraction width = options.antialias ? Fraction{Extent::max(p, q), Extent::max(p, 1)} : Fraction{1};
    const int radius = options.interpolation == Interpolation::cubic ? 2 : 1;
    const Extent reach = ((width.numerator * radius) + width.denominator - 1) / width.denominator;

    // Both are [output pixels, taps].
    const Value source = expand_dims(sources(x, axis, to, options.coordinates), {1});
    const Value pixels = floor(source) + arange(graph, reach * 2, f64) - extent_value(graph, reach - 1, f64);
    const Value distances =
        (pixels - source) * extent_value(graph, width.denominator, f64) / extent_value(graph, width.numerator, f64);
    Value weights = filter_weight(distances, options.interpolation, options.cubic_coefficient);
    if (options.exclude_outside) {
        weights = where((pixels >= 0) & (pixels < extent_value(graph, x.extent(axis), f64)), weights, 0);
    }
    weights = cast(weights / sum(weights, 1, {.keep_dims = true}), x.dtype());
    const Value indices = index_of(pixels);

    if (reach != radius) {
        const Extents trailing(x.rank() - axis - 1, 1);
        return sum(take(x, indices, axis) * reshape(weights, joined(weights.shape(), trailing)), axis + 1);
    }
    // A few taps are written out, so that they fuse as elementwise work.
    const auto term = [&](int tap) {
        const auto column = [&](const Value& table) { return squeeze(narrow(table, 1, tap, 1), {1}); };
        return take(x, column(indices), axis) * along(column(weights), axis, x.rank());
    };
    Value total = term(0);
    for (int tap = 1; tap < 2 * radius; ++tap) total = total + term(tap);
    return total;
}

/// Fills the pixels of `resized` that a crop takes from outside `x`.
Value fill_outside(Value resized, const Value& x, const std::vector<Resampling>& axes) {
    int axis = -static_cast<int>(axes.size());
    for (const Resampling& to : axes) {
        if (to.crop) {
            const Value source = sources(x, axis, to, Coordinates::align_corners);
            const Value inside = (source >= 0) & (source <= extent_value(x.graph(), x.extent(axis) - 1, f64));
            resized = where(along(inside, axis, x.rank()), resized, to.crop->fill);
        }
        ++axis;
    }
    return resized;
}

}  // namespace

Resampling scaled(const Extent& input, double scale) {
    const std::optional<Fraction> fraction = simplest_fraction(scale);
    if (!fraction || scale <= 0) fail("the scale {} is not a positive number of a usable size", scale);
    return {input * fraction->numerator / fraction->denominator, *fraction};
}

Value filter_weight(const Value& distance, Interpolation interpolation, double cubic_coefficient) {
    const Value d = abs(distance);
    if (interpolation == Interpolation::linear) return maximum(1 - d, 0);
    const double a = cubic_coefficient;
    const Value inner = (((d * (a + 2)) - (a + 3)) * d * d) + 1;
    const Value outer = (d - 1) * square(d - 2) * a;
    return where(d <= 1, inner, where(d < 2, outer, 0));
}

Value resample(const Value& x, const std::vector<Resampling>& axes, const ResizeOptions& options) {
    return composite("resize", {x}, [&](const Values& in) {
        const bool blends = options.interpolation != Interpolation::nearest;
        const bool rounds = blends && !is_float(x.dtype());
        require(!blends || x.dtype() != boolean, "booleans cannot be interpolated");
        Value result = blends ? widen(in[0]) : in[0];
        if (rounds) result = cast(result, size_of(x.dtype()) <= 2 ? f32 : f64);

        Extents counts(x.rank(), 1);
        int axis = x.rank() - static_cast<int>(axes.size());
        for (const Resampling& to : axes) {
            if (const auto count = repeat_count(x.extent(axis), to, options)) {
                counts[axis] = *count;
            } else if (blends) {
                result = interpolate(result, axis, to, options);
            } else {
                const Value source = sources(result, axis, to, options.coordinates);
                result = take(result, index_of(nearest(source, options.rounding)), axis);
            }
            ++axis;
        }
        result = fill_outside(repeat(result, counts), in[0], axes);
        return cast(rounds ? round(result) : result, x.dtype());
    });
}

}  // namespace ops

using namespace ops;

Value resize(const Value& x, const Extents& extents, const ResizeOptions& options) {
    return named("resize", x, [&] {
        int axis = -static_cast<int>(extents.size());
        require_rank(x, -axis);
        std::vector<Resampling> axes;
        for (const Extent& extent : extents) axes.push_back({extent, {extent, x.extent(axis++)}});
        return resample(x, axes, options);
    });
}

Value resize(const Value& x, const Extents& extents, const std::vector<PixelMap>& maps, const ResizeOptions& options) {
    return named("resize", x, [&] {
        require(maps.size() == extents.size(), "there are {} maps for {} extents", maps.size(), extents.size());
        require_rank(x, static_cast<int>(extents.size()));
        std::vector<Resampling> axes;
        for (const PixelMap& map : maps) {
            axes.push_back({.extent = extents[axes.size()],
                            .scale = scaled(1, map.scale).scale,
                            .shift = (-map.output_offset / map.scale) - map.input_offset});
        }
        ResizeOptions plain = options;
        plain.coordinates = Coordinates::asymmetric;
        return resample(x, axes, plain);
    });
}

Value rescale(const Value& x, const std::vector<double>& scales, const ResizeOptions& options) {
    return named("rescale", x, [&] {
        int axis = -static_cast<int>(scales.size());
        require_rank(x, -axis);
        std::vector<Resampling> axes;
        for (const double scale : scales) {
            const Extent input = x.extent(axis++);
            Resampling& to = axes.emplace_back(scaled(input, scale));
            if (options.coordinates == Coordinates::align_corners) to.scale = {to.extent, input};
        }
        return resample(x, axes, options);
    });
}

}  // namespace ferrule
