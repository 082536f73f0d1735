#include "ferrule/ops/movement.hpp"

#include <algorithm>

#include "ops/lowering.hpp"

namespace ferrule {
namespace {

using namespace ops;

/// The extent that -1 stands for. Equal extents cancel first, so that [n, 3, 4] as [n, -1] gives 12 for every n.
Extent missing_extent(Extents whole, const Extents& given) {
    Extent divisor = 1;
    for (const Extent& extent : given) {
        const auto match = std::ranges::find(whole, extent);
        if (match != whole.end()) {
            whole.erase(match);
        } else if (extent != -1) {
            divisor = divisor * extent;
        }
    }
    require(divisor != 0, "-1 is ambiguous beside an extent of 0");
    return ir::product(whole) / divisor;
}

/// Repeats along a new axis beside each old one, which lies inside the old one or outside it.
Value repeated(const Value& x, const Extents& counts, bool inside) {
    require(std::ssize(counts) == x.rank(), "it needs {} counts, but {} were given", x.rank(), counts.size());
    Extents once;
    Extents often;
    Extents merged;
    for (const int axis : all_axes(counts.size())) {
        once.push_back(x.extent(axis));
        often.push_back(x.extent(axis));
        merged.push_back(x.extent(axis) * counts[axis]);
        if (counts[axis] == 1) continue;
        once.insert(once.end() - (inside ? 0 : 1), 1);
        often.insert(often.end() - (inside ? 0 : 1), counts[axis]);
    }
    return reshape(broadcast_to(reshape(x, once), often), merged);
}

/// No axis is this long, and sums of a few such numbers do not overflow.
constexpr std::int64_t far = std::int64_t{1} << 60;

/// A bound of a range as a coordinate in [lowest, extent + lowest].
Extent clamp_bound(const Extent& bound, const Extent& extent, int lowest) {
    if (const auto number = bound.number()) {
        if (*number >= far) return extent + lowest;
        if (*number <= -far || (*number == 0 && lowest == 0)) return lowest;
        return *number < 0 ? Extent::max(extent + bound, lowest) : Extent::min(bound, extent + lowest);
    }
    return Extent::min(Extent::max(bound + (is_less(bound, 0) * extent), lowest), extent + lowest);
}

ir::PadMode lowered(PadMode mode) {
    switch (mode) {
    case PadMode::edge: return ir::PadMode::edge;
    case PadMode::reflect: return ir::PadMode::reflect;
    case PadMode::symmetric: return ir::PadMode::symmetric;
    case PadMode::wrap: return ir::PadMode::wrap;
    case PadMode::constant: break;
    }
    return ir::PadMode::constant;
}

void require_blocks(const Value& x, std::int64_t block) {
    if (x.rank() != 4) fail("it needs [batch, channels, height, width], but the shape is {}", to_string(x.shape()));
    require(block > 0, "the block size {} is not positive", block);
}

}  // namespace

Value reshape(const Value& x, const Extents& shape) {
    return named("reshape", x, [&] {
        require(std::ranges::count(shape, Extent(-1)) <= 1, "only one extent may be -1");
        Extents target = shape;
        const auto missing = std::ranges::find(target, Extent(-1));
        if (missing != target.end()) *missing = missing_extent(x.shape(), shape);
        return target == x.shape() ? x : emit(ir::Reshape{std::move(target)}, {x});
    });
}

Value flatten(const Value& x, int first, int last) {
    return named("flatten", x, [&] {
        const Extents shape = x.rank() == 0 ? Extents{1} : x.shape();
        const int begin = normalize_axis(first, shape.size());
        const int end = normalize_axis(last, shape.size()) + 1;
        require(begin < end, "axis {} comes after axis {}", first, last);
        const Extents front = joined(part(shape, 0, begin), {ir::product(part(shape, begin, end))});
        return reshape(x, joined(front, part(shape, end, shape.size())));
    });
}

Value squeeze(const Value& x, const Axes& axes) {
    return named("squeeze", x, [&] {
        Extents shape = x.shape();
        int removed = 0;
        for (const int axis : sorted_axes(axes, x.rank())) {
            const std::int64_t extent = x.extent(axis).number().value_or(1);
            require(extent == 1, "axis {} has the extent {}, not 1", axis, extent);
            shape.erase(shape.begin() + axis - removed++);
        }
        return reshape(x, shape);
    });
}

Value expand_dims(const Value& x, const Axes& axes) {
    return named("expand_dims", x, [&] {
        Extents shape = x.shape();
        for (const int axis : sorted_axes(axes, shape.size() + axes.size())) shape.insert(shape.begin() + axis, 1);
        return reshape(x, shape);
    });
}

Value permute(const Value& x, const Axes& order) {
    return named("permute", x, [&] {
        Axes axes;
        for (const int axis : order) axes.push_back(normalize_axis(axis, x.rank()));
        return axes == all_axes(x.rank()) ? x : emit(ir::Permute{std::move(axes)}, {x});
    });
}

Value transpose(const Value& x, int a, int b) {
    return named("transpose", x, [&] {
        Axes order = all_axes(x.rank());
        std::swap(order[normalize_axis(a, x.rank())], order[normalize_axis(b, x.rank())]);
        return permute(x, order);
    });
}

Value broadcast_to(const Value& x, const Extents& shape) {
    return named("broadcast_to", x, [&] {
        if (x.rank() > std::ssize(shape)) fail("{} cannot be broadcast to {}", to_string(x.shape()), to_string(shape));
        const Value aligned = reshape(x, joined(Extents(shape.size() - x.rank(), 1), x.shape()));
        return aligned.shape() == shape ? aligned : emit(ir::Broadcast{shape}, {aligned});
    });
}

Value tile(const Value& x, const Extents& counts) {
    return named("tile", x, [&] { return repeated(x, counts, false); });
}

Value repeat(const Value& x, const Extents& counts) {
    return named("repeat", x, [&] { return repeated(x, counts, true); });
}

Value slice(const Value& x, int axis, const Range& range) {
    return named("slice", x, [&] {
        require(range.step != 0, "the step is 0");
        const std::int64_t step = std::clamp(range.step, -far, far);
        const bool forward = step > 0;
        const Extent extent = x.extent(axis);
        const Extent start = clamp_bound(range.start.value_or(forward ? -far : far), extent, forward ? 0 : -1);
        const Extent stop = clamp_bound(range.stop.value_or(forward ? far : -far), extent, forward ? 0 : -1);
        const Extent distance = forward ? stop - start : start - stop;
        const Extent length = distance == extent ? extent : Extent::max(distance, 0);
        const Extent count = (length + std::abs(step) - 1) / std::abs(step);
        return narrow(x, normalize_axis(axis, x.rank()), start, count, count == 1 ? 1 : step);
    });
}

Value flip(const Value& x, int axis) {
    return named("flip", x, [&] { return slice(x, axis, {.step = -1}); });
}

std::vector<Value> split(const Value& x, int axis, const Extents& extents) {
    return named("split", x, [&] {
        Extent total = 0;
        for (const Extent& extent : extents) total = total + extent;
        if ((total - x.extent(axis)).number().value_or(0) != 0) {
            fail("the parts {} do not add up to {}", to_string(extents), to_string(x.extent(axis)));
        }
        // Where only the call can tell whether they add up, this reshape checks it.
        Extents shape = x.shape();
        shape[normalize_axis(axis, x.rank())] = total;
        const Value whole = reshape(x, shape);

        Values parts;
        Extent start = 0;
        for (const Extent& extent : extents) {
            parts.push_back(narrow(whole, normalize_axis(axis, x.rank()), start, extent));
            start = start + extent;
        }
        return parts;
    });
}

Value concat(const std::vector<Value>& parts, int axis) {
    require(!parts.empty(), "concat: there is nothing to join");
    return named("concat", parts[0], [&] {
        const ir::Concat primitive{normalize_axis(axis, parts[0].rank())};
        return parts.size() == 1 ? parts[0] : emit(primitive, parts);
    });
}

Value stack(const std::vector<Value>& parts, int axis) {
    require(!parts.empty(), "stack: there is nothing to join");
    return named("stack", parts[0], [&] {
        Values layers;
        for (const Value& value : parts) layers.push_back(expand_dims(value, {axis}));
        return concat(layers, axis);
    });
}

Value pad(const Value& x, const Extents& before, const Extents& after, const PadOptions& options) {
    return named("pad", x, [&] {
        require(before.size() == after.size(), "it has {} amounts before but {} after", before.size(), after.size());
        require_rank(x, static_cast<int>(before.size()));
        const Extents none(x.rank(), 0);
        ir::Pad primitive{none, none, lowered(options.mode), to_scalar(options.fill, x.dtype())};
        Value kept = x;
        for (const int i : all_axes(before.size())) {
            const int axis = x.rank() - static_cast<int>(before.size()) + i;
            primitive.before[axis] = Extent::max(before[i], 0);
            primitive.after[axis] = Extent::max(after[i], 0);
            const Extent start = primitive.before[axis] - before[i];
            kept = narrow(kept, axis, start, x.extent(axis) - start - (primitive.after[axis] - after[i]));
        }
        return primitive.before == none && primitive.after == none ? kept : emit(std::move(primitive), {kept});
    });
}

Value depth_to_space(const Value& x, std::int64_t block, BlockOrder order) {
    return named("depth_to_space", x, [&] {
        require_blocks(x, block);
        const Extents s = x.shape();
        const Extent channels = s[1] / block / block;
        const Value pixels = order == BlockOrder::channel_major
                                 ? permute(reshape(x, {s[0], channels, block, block, s[2], s[3]}), {0, 1, 4, 2, 5, 3})
                                 : permute(reshape(x, {s[0], block, block, channels, s[2], s[3]}), {0, 3, 4, 1, 5, 2});
        return reshape(pixels, {s[0], channels, s[2] * block, s[3] * block});
    });
}

Value space_to_depth(const Value& x, std::int64_t block, BlockOrder order) {
    return named("space_to_depth", x, [&] {
        require_blocks(x, block);
        const Extents s = x.shape();
        const Value pixels = reshape(x, {s[0], s[1], s[2] / block, block, s[3] / block, block});
        const Axes axes = order == BlockOrder::channel_major ? Axes{0, 1, 3, 5, 2, 4} : Axes{0, 3, 5, 1, 2, 4};
        return reshape(permute(pixels, axes), {s[0], s[1] * block * block, s[2] / block, s[3] / block});
    });
}

}  // namespace ferrule
