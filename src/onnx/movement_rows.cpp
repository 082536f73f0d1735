#include <algorithm>

#include "ferrule/ops.hpp"
#include "onnx/table.hpp"
#include "ops/lowering.hpp"

namespace ferrule::onnx {
namespace {

template <class T>
T required(std::optional<T> list, std::string_view name) {
    if (!list) fail("its {} are missing", name);
    return std::move(*list);
}

/// Gives 0 and -1 their meanings in the extents of a new shape that come from the data.
void resolve_in_each_call(Extents& shape, const std::vector<bool>& unchecked, const Extents& old, bool zero_copies) {
    Extents is_missing;
    Extent others = 1;
    for (const int axis : all_axes(shape.size())) {
        Extent& extent = shape[axis];
        is_missing.push_back(unchecked[axis] ? ops::is_less(extent, 0) : Extent(extent == -1 ? 1 : 0));
        if (unchecked[axis] && zero_copies && axis < std::ssize(old)) {
            extent = extent + ((1 - is_missing[axis] - ops::is_less(0, extent)) * old[axis]);
        }
        others = others * Extent::max(extent, is_missing[axis]);
    }
    const Extent missing = ir::product(old) / Extent::max(others, 1);
    for (const int axis : all_axes(shape.size())) {
        // As one variable, so that the product of the extents stays a single term.
        if (is_missing[axis] != 0) shape[axis] = Extent::max(shape[axis], is_missing[axis] * missing);
    }
}

void import_reshape(Call& c) {
    Extents shape = c.extents(1);
    const bool zero_copies = !c.flag("allowzero");
    for (const int axis : all_axes(shape.size())) {
        if (zero_copies && shape[axis] == 0) shape[axis] = c[0].extent(axis);
    }
    const std::vector<bool> unchecked = c.host().unchecked(c[1]);
    if (std::ranges::count(unchecked, true) > 0) resolve_in_each_call(shape, unchecked, c[0].shape(), zero_copies);
    c.give(reshape(c[0], shape));
}

void import_flatten(Call& c) {
    const Extents shape = c[0].shape();
    const int given = c.axis("axis", 1);
    const int axis = given == c[0].rank() ? given : normalize_axis(given, shape.size());
    c.give(reshape(c[0], {ir::product(ops::part(shape, 0, axis)), ir::product(ops::part(shape, axis, shape.size()))}));
}

void import_squeeze(Call& c) {
    Axes axes = c.axes("axes", 1, 13).value_or(Axes());
    if (axes.empty()) {
        for (const int axis : all_axes(c[0].rank())) {
            if (ops::fixed(c[0].extent(axis), "without a list of axes, each extent") == 1) axes.push_back(axis);
        }
    }
    c.give(squeeze(c[0], axes));
}

void import_transpose(Call& c) {
    Axes reversed = all_axes(c[0].rank());
    std::ranges::reverse(reversed);
    c.give(permute(c[0], c.has("perm") ? to_axes(c.integers("perm")) : reversed));
}

/// `Version` is the opset in which the bounds became inputs.
template <int Version>
void import_slice(Call& c) {
    const Extents starts = required(c.list("starts", 1, Version), "starts");
    const Extents ends = required(c.list("ends", 2, Version), "ends");
    const Axes axes = c.axes("axes", 3, Version).value_or(all_axes(starts.size()));
    const Shape steps = c.has(4) ? c.numbers(4) : Shape(starts.size(), 1);
    require(ends.size() == starts.size() && axes.size() == starts.size() && steps.size() == starts.size(),
            "its starts, ends, axes and steps differ in length");
    Value x = c[0];
    ops::sorted_axes(axes, x.rank());
    for (std::size_t i = 0; i < axes.size(); ++i) {
        // Going backward from before the first element gives that element in ONNX, but nothing in Python.
        const bool may_precede = steps[i] < 0 && starts[i].number().value_or(-2) < -1;
        const Extent start = may_precede ? Extent::max(starts[i], 0 - x.extent(axes[i])) : starts[i];
        x = slice(x, axes[i], {start, ends[i], steps[i]});
    }
    c.give(x);
}

void import_split(Call& c) {
    const int axis = c.axis("axis", 0);
    const auto count = static_cast<std::int64_t>(c.output_count());
    require(count > 0 && c.integer("num_outputs", count) == count, "it has the wrong number of outputs");
    Extents parts = c.list("split", 1, 13).value_or(Extents());
    if (parts.empty()) {
        const Extent whole = c[0].extent(axis);
        parts.assign(count, (whole + count - 1) / count);
        if (c.opset() >= 18) parts.back() = whole - (parts.back() * (count - 1));
    }
    for (const Value& part : split(c[0], axis, parts)) c.give(part);
}

void import_pad(Call& c) {
    const Extents pads = required(c.list("pads", 1, 11), "pads");
    const Axes axes = c.has(3) ? to_axes(c.numbers(3)) : all_axes(c[0].rank());
    require(pads.size() == 2 * axes.size(), "it has {} pads for {} axes", pads.size(), axes.size());
    Extents before(c[0].rank(), 0);
    Extents after = before;
    for (std::size_t i = 0; i < axes.size(); ++i) {
        before[normalize_axis(axes[i], before.size())] = pads[i];
        after[normalize_axis(axes[i], after.size())] = pads[axes.size() + i];
    }
    using enum PadMode;
    const auto mode =
        c.choice<PadMode>("mode", {{"constant", constant}, {"edge", edge}, {"reflect", reflect}, {"wrap", wrap}});
    if (c.opset() < 11) return c.give(pad(c[0], before, after, {mode, c.real("value", 0)}));
    if (!c.has(2) || mode != constant || c[2].shape() == Extents{0}) return c.give(pad(c[0], before, after, {mode}));
    if (c.known(2)) return c.give(pad(c[0], before, after, {mode, ops::to_number(c.scalar(2))}));
    const Value inside = pad(full(c.graph(), boolean, c[0].shape(), true), before, after);
    c.give(where(inside, pad(c[0], before, after), reshape(c[2], {})));
}

void import_center_crop_pad(Call& c) {
    const Extents shape = c.extents(1);
    const Axes axes = c.has("axes") ? to_axes(c.integers("axes")) : all_axes(c[0].rank());
    require(shape.size() == axes.size(), "it has {} extents for {} axes", shape.size(), axes.size());
    Extents before(c[0].rank(), 0);
    Extents after = before;
    for (std::size_t i = 0; i < axes.size(); ++i) {
        const int axis = normalize_axis(axes[i], before.size());
        const Extent growth = shape[i] - c[0].extent(axis);
        before[axis] = (Extent::max(growth, 0) / 2) - (Extent::max(0 - growth, 0) / 2);
        after[axis] = growth - before[axis];
    }
    c.give(pad(c[0], before, after));
}

void import_trilu(Call& c) {
    const Operand diagonal = c.has(1) ? Operand(reshape(c[1], {})) : Operand(0);
    c.give(c.flag("upper", true) ? triu(c[0], diagonal) : tril(c[0], diagonal));
}

BlockOrder block_order(Call& c) {
    return c.choice<BlockOrder>("mode", {{"DCR", BlockOrder::block_major}, {"CRD", BlockOrder::channel_major}});
}

}  // namespace

Rows movement_rows() {
    return {
        {"CenterCropPad", import_center_crop_pad},
        {"Concat", [](Call& c) { c.give(concat(c.inputs(), c.axis("axis"))); }, 4},
        {"DepthToSpace", [](Call& c) { c.give(depth_to_space(c[0], c.integer("blocksize"), block_order(c))); }},
        {"DynamicSlice", import_slice<1>},
        {"Expand", [](Call& c) { c.give(broadcast_to(c[0], ops::broadcast_shapes(c[0].shape(), c.extents(1)))); }},
        {"Flatten", import_flatten},
        {"Pad", import_pad, 2},
        {"Reshape", import_reshape, 5},
        {"Slice", import_slice<10>},
        {"SpaceToDepth", [](Call& c) { c.give(space_to_depth(c[0], c.integer("blocksize"), block_order(c))); }},
        {"Split", import_split, 2},
        {"Squeeze", import_squeeze},
        {"Tile", [](Call& c) { c.give(tile(c[0], c.extents(1))); }, 6},
        {"Transpose", import_transpose},
        {"Trilu", import_trilu},
        {"Unsqueeze", [](Call& c) { c.give(expand_dims(c[0], required(c.axes("axes", 1, 13), "axes"))); }},
    };
}

}  // namespace ferrule::onnx
