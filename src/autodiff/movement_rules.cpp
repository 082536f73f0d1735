#include "autodiff/rules.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/reduction.hpp"
#include "ops/adjoints.hpp"

namespace ferrule::autodiff {
namespace {

using namespace ops;

Value sum_along(const Value& x, const Axes& axes) {
    return narrow(sum(widen(x), axes, {.keep_dims = true}), x.dtype());
}

/// Adds up the elements of one axis that lie whole periods apart. The first is at the place `-before`.
Value sum_periods(const Value& x, int axis, const Extent& before, const Extent& period) {
    const Extent safe = Extent::max(period, 1);
    const Extent start = ((before + safe - 1) / safe * safe) - before;
    const Extent count = (start + x.extent(axis) + safe - 1) / safe;
    Extents divided = x.shape();
    divided[axis] = period;
    divided.insert(divided.begin() + axis, count);
    return squeeze(sum_along(reshape(unslice(x, axis, start, 1, count * period), divided), {axis}), {axis});
}

/// Adds what a mirror or a wrap shows to the elements that it shows, however often it shows them.
Value fold_periods(const Value& g, int axis, const Extent& before, const Extent& extent, ir::PadMode mode) {
    if (mode == ir::PadMode::wrap) return sum_periods(g, axis, before, extent);
    const int skipped = mode == ir::PadMode::reflect ? 1 : 0;
    const Extent mirrored = Extent::max(extent - (2 * skipped), 0);
    const Value period = sum_periods(g, axis, before, extent + mirrored);
    return narrow(period, axis, 0, extent) +
           unslice(flip(narrow(period, axis, extent, mirrored), axis), axis, skipped, 1, extent);
}

Value unpad(const Value& g, int axis, const Extent& before, const Extent& after, const Extent& extent,
            ir::PadMode mode) {
    Value inside = narrow(g, axis, before, extent);
    if (mode == ir::PadMode::constant || (before == 0 && after == 0)) return inside;
    const Value front = narrow(g, axis, 0, before);
    const Value back = narrow(g, axis, before + extent, after);
    const auto with = [&](const Value& a, const Extent& a_start, const Value& b, const Extent& b_start) {
        return inside + unslice(a, axis, a_start, 1, extent) + unslice(b, axis, b_start, 1, extent);
    };
    if (mode == ir::PadMode::edge) return with(sum_along(front, {axis}), 0, sum_along(back, {axis}), extent - 1);

    // Borders that are known to be shorter than the axis need no reduction.
    const auto is_short = [&](const Extent& amount) { return (extent - amount).number().value_or(0) > 0; };
    if (!is_short(before) || !is_short(after)) return fold_periods(g, axis, before, extent, mode);
    if (mode == ir::PadMode::wrap) return with(front, extent - before, back, 0);
    const int skipped = mode == ir::PadMode::reflect ? 1 : 0;
    return with(flip(front, axis), skipped, flip(back, axis), extent - skipped - after);
}

}  // namespace

Gradients rule(const ir::Reshape& /*reshape*/, const Step& step) {
    return {reshape(step.gradient(), step.operands[0].shape())};
}

Gradients rule(const ir::Permute& permutation, const Step& step) {
    return {permute(step.gradient(), inverse(permutation.order))};
}

Gradients rule(const ir::Broadcast& broadcast, const Step& step) {
    const Extents from = step.operands[0].shape();
    Extents divided;
    Axes copies;
    for (const int axis : all_axes(from.size())) {
        const Extent& to = broadcast.shape[axis];
        if (from[axis] != to && from[axis].number().value_or(1) == 1) {
            // Only the call tells whether a named extent is 1 and was repeated.
            copies.push_back(static_cast<int>(divided.size()));
            divided.push_back(to / Extent::max(from[axis], 1));
            if (from[axis] == 1) continue;
        }
        divided.push_back(from[axis]);
    }
    return {reshape(sum_along(reshape(step.gradient(), divided), copies), from)};
}

Gradients rule(const ir::Slice& slice, const Step& step) {
    Value g = step.gradient();
    for (const int axis : all_axes(g.rank())) {
        g = unslice(g, axis, slice.starts[axis], slice.steps[axis], step.operands[0].extent(axis));
    }
    return {g};
}

Gradients rule(const ir::Pad& pad, const Step& step) {
    Value g = step.gradient();
    for (const int axis : all_axes(g.rank())) {
        g = unpad(g, axis, pad.before[axis], pad.after[axis], step.operands[0].extent(axis), pad.mode);
    }
    return {g};
}

Gradients rule(const ir::Concat& concat, const Step& step) {
    Extents starts{0};
    for (const Value& operand : step.operands) starts.push_back(starts.back() + operand.extent(concat.axis));
    return step.for_each_wanted([&](std::size_t i) {
        return narrow(step.gradient(), concat.axis, starts[i], step.operands[i].extent(concat.axis));
    });
}

Gradients rule(const ir::Window& window, const Step& step) {
    const Extents shape = step.operands[0].shape();
    return {unwindow(step.gradient(), window, part(shape, shape.size() - window.sizes.size(), shape.size()))};
}

}  // namespace ferrule::autodiff
