#include "ferrule/ops/sampling.hpp"

#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/indexing.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/matmul.hpp"
#include "ferrule/ops/movement.hpp"
#include "ops/lowering.hpp"
#include "ops/resample.hpp"
#include "ops/sample.hpp"

namespace ferrule {
namespace {

using namespace ops;

/// One pixel of the neighbourhood of each point. All three broadcast to the result.
struct Tap {
    Value position;
    Value weight;
    Value inside;
};

Value reflected(const Value& pixel, const Value& extent, bool align_corners) {
    // The mirrors stand where -1 and 1 are.
    const Value period = maximum(align_corners ? (extent - 1) * 2 : extent * 2, 1);
    const Value phase = mod(pixel, period);
    return minimum(phase, align_corners ? period - phase : period - 1 - phase);
}

Value to_pixels(const Value& coordinates, const Extent& size, bool align_corners) {
    const Value extent = extent_value(coordinates.graph(), size, coordinates.dtype());
    return align_corners ? (coordinates + 1) * 0.5 * (extent - 1) : (((coordinates + 1) * extent) - 1) * 0.5;
}

std::vector<Tap> taps_along(const Value& source, const Extent& size, const GridOptions& options) {
    const Value extent = extent_value(source.graph(), size, source.dtype());
    const auto tap = [&](const Value& pixel, const Value& weight) {
        const Value index = options.border == Border::reflect ? reflected(pixel, extent, options.align_corners) : pixel;
        return Tap{cast(clip(index, 0, extent - 1), i64), weight, (pixel >= 0) & (pixel < extent)};
    };
    if (options.interpolation == Interpolation::nearest) return {tap(round(source), full_like(source, 1))};
    const int radius = options.interpolation == Interpolation::cubic ? 2 : 1;
    const Value below = floor(source);
    std::vector<Tap> taps;
    for (int offset = 1 - radius; offset <= radius; ++offset) {
        taps.push_back(tap(below + offset, filter_weight(source - below - offset, options.interpolation, -0.75)));
    }
    return taps;
}

std::vector<Tap> crossed(const std::vector<Tap>& outer, const std::vector<Tap>& inner, const Value& inner_extent) {
    std::vector<Tap> taps;
    for (const Tap& a : outer) {
        for (const Tap& b : inner)
            taps.push_back({(a.position * inner_extent) + b.position, a.weight * b.weight, a.inside & b.inside});
    }
    return taps;
}

/// The elements of `channels`, which is [channels, pixels], at `places`. Those have the channels along their axis 1, or
/// else serve them all. Then each is worked out only once, and in a gradient sorted only once.
Value look_up(const Value& channels, const Value& places) {
    if (places.extent(1) == 1) return transpose(take(channels, squeeze(places, {1}), 1), 0, 1);
    const Value starts = arange(places.graph(), channels.extent(0)) * extent_value(places.graph(), channels.extent(1));
    return take(flatten(channels), along(starts, 1, places.rank()) + places);
}

}  // namespace

Value ops::each_image(const Value& x) {
    return along(arange(x.graph(), x.extent(0)), 0, 3);
}

Values ops::sample_terms(const Value& x, const Value& images, const Values& pixels, const GridOptions& options) {
    require<Unsupported>(pixels.size() <= 4, "more than 4 spatial axes are not supported");
    std::vector<Tap> taps;
    for (int axis = 2; axis < x.rank(); ++axis) {
        const std::vector<Tap> more = taps_along(pixels[axis - 2], x.extent(axis), options);
        taps = taps.empty() ? more : crossed(taps, more, extent_value(x.graph(), x.extent(axis)));
    }
    const Value channels = flatten(transpose(x, 0, 1), 1);
    const Value starts = images * extent_value(x.graph(), ir::product(part(x.shape(), 2, x.rank())));
    Values terms;
    for (const Tap& tap : taps) {
        const Value weighted = look_up(channels, starts + tap.position) * cast(tap.weight, x.dtype());
        terms.push_back(options.border == Border::zeros ? where(tap.inside, weighted, 0) : weighted);
    }
    return terms;
}

Value ops::sample(const Value& x, const Value& images, const Values& pixels, const GridOptions& options) {
    const Values terms = sample_terms(x, images, pixels, options);
    Value total = terms[0];
    for (const Value& term : std::span(terms).subspan(1)) total = total + term;
    return total;
}

Value grid_sample(const Value& x, const Value& grid, const GridOptions& options) {
    return float_formula("grid_sample", x, [&](const Value& v) {
        require_rank(v, 3);
        require_float(grid);
        const int count = v.rank() - 2;
        if (grid.rank() != v.rank() || grid.extent(-1).number().value_or(count) != count) {
            fail("the grid {} does not fit the image {}", to_string(grid.shape()), to_string(v.shape()));
        }
        const Extents spatial = part(grid.shape(), 1, count + 1);
        const Value points = reshape(widen(grid), {v.extent(0), 1, ir::product(spatial), count});
        Values pixels;
        for (int axis = 2; axis < v.rank(); ++axis) {
            pixels.push_back(to_pixels(squeeze(narrow(points, 3, v.rank() - 1 - axis, 1), {3}), v.extent(axis),
                                       options.align_corners));
        }
        return reshape(sample(v, each_image(v), pixels, options), joined({v.extent(0), v.extent(1)}, spatial));
    });
}

Value affine_grid(const Value& transforms, const Extents& extents, const GridOptions& options) {
    return float_formula("affine_grid", transforms, [&](const Value& t) {
        const int count = static_cast<int>(extents.size());
        const Value matrices = broadcast_to(t, {t.extent(0), count, count + 1});
        const auto column = [&](int i) {
            return reshape(narrow(matrices, 2, i, 1), joined(joined({t.extent(0)}, Extents(count, 1)), {count}));
        };
        Value grid = column(count);
        for (int axis = 0; axis < count; ++axis) {
            const Value i = arange(t.graph(), extents[axis], t.dtype());
            const Value n = extent_value(t.graph(), extents[axis], t.dtype());
            const Value regular = (options.align_corners ? i * 2 / maximum(n - 1, 1) : ((i * 2) + 1) / n) - 1;
            grid = grid + (along(regular, axis + 1, count + 2) * column(count - 1 - axis));
        }
        return grid;
    });
}

}  // namespace ferrule
