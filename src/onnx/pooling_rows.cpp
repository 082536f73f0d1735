#include "ferrule/ops.hpp"
#include "onnx/sliding.hpp"
#include "onnx/table.hpp"
#include "ops/keep.hpp"
#include "ops/lowering.hpp"
#include "ops/sliding.hpp"

namespace ferrule::onnx {
namespace {

using ops::keep;

PoolOptions read_pool_options(Call& c) {
    const Shape window = c.integers("kernel_shape");
    require(std::ssize(window) + 2 == c[0].rank(), "a window of {} axes does not fit an input of {}", window.size(),
            c[0].rank());
    return {.window = window,
            .strides = c.integers("strides", Shape{1}),
            .dilations = c.integers("dilations", Shape{1}),
            .padding = read_padding(c),
            .ceil_mode = c.flag("ceil_mode"),
            .count_padding = c.flag("count_include_pad")};
}

Value column_major(Value position, const Extents& shape) {
    Value result = full_like(position, 0);
    for (std::size_t axis = shape.size(); axis-- > 0;) {
        const Value extent = extent_value(position.graph(), shape[axis]);
        result = (result * extent) + fmod(position, extent);
        position = position / extent;
    }
    return result;
}

void import_max_pool(Call& c) {
    const Value x = c[0];
    const PoolOptions options = read_pool_options(c);
    const bool by_columns = c.flag("storage_order");
    c.give(max_pool(x, options));
    if (c.output_count() < 2) return;
    const Extents spatial = ops::part(x.shape(), 2, x.rank());
    const Value position = argmax_pool(x, options);
    const Value plane = (ops::coordinate(x, 0) * extent_value(c.graph(), x.extent(1))) + ops::coordinate(x, 1);
    c.give((plane * extent_value(c.graph(), ir::product(spatial))) +
           (by_columns ? column_major(position, spatial) : position));
}

Axes spatial_axes(Call& c) {
    return ops::axes_from(2, c[0].rank());
}

void import_global_lp_pool(Call& c) {
    const auto p = static_cast<double>(c.integer("p", 2));
    c.give(cast(pow(sum(pow(abs(ops::widen(c[0])), p), spatial_axes(c), keep), 1 / p), c[0].dtype()));
}

void import_max_unpool(Call& c) {
    const Value x = c[0];
    const PoolOptions options = read_pool_options(c);
    const ops::Sliding s =
        ops::make_sliding(ir::to_extents(options.window), options.strides, options.dilations, options.padding);
    Extents least = x.shape();
    for (int i = 0; i < x.rank() - 2; ++i)
        least[i + 2] = ((least[i + 2] - 1) * s.strides[i]) + s.spans[i] - s.before[i] - s.after[i];
    const Extents shape = c.has(2) ? c.extents(2) : least;
    require(shape.size() == least.size(), "its output_shape has {} extents for {} axes", shape.size(), least.size());
    // ONNX's own test counts positions in the least shape, whereas MaxPool counts them in the shape that it pooled.
    if (!ops::producer(c[1]).is<ir::Input>()) return c.give(max_unpool(x, c[1], shape));
    Extents growth;
    for (const int axis : all_axes(shape.size())) growth.push_back(shape[axis] - least[axis]);
    c.give(pad(max_unpool(x, c[1], least), Extents(shape.size(), 0), growth));
}

void import_col2im(Call& c) {
    const Value x = c[0];
    const Extents extents = c.extents(1);
    const Shape window = c.numbers(2);
    const Extents pads = ir::to_extents(c.integers("pads", Shape(2 * window.size(), 0)));
    const std::int64_t size = element_count(window);
    require(x.rank() == 3 && size > 0 && pads.size() == 2 * window.size(),
            "it needs 3 axes, a block that is not empty, and two pads for each of its axes");
    c.give(fold(reshape(x, {x.extent(0), x.extent(1) / size, size, x.extent(2)}), extents,
                {.window = window,
                 .strides = c.integers("strides", Shape{1}),
                 .dilations = c.integers("dilations", Shape{1}),
                 .padding = {ops::part(pads, 0, window.size()), ops::part(pads, window.size(), pads.size())}}));
}

void import_roi_align(Call& c) {
    // Before opset 16 there was no offset, and no attribute to say so.
    const bool has_mode = c.opset() >= 16;
    const bool offsets = has_mode && c.choice<bool>("coordinate_transformation_mode",
                                                    {{"half_pixel", true}, {"output_half_pixel", false}});
    RoiAlignOptions options{
        .scale = c.real("spatial_scale", 1),
        .pixel_offset = offsets ? 0.5 : 0,
        .least_size = offsets ? 0.0 : 1,
        .reduction = c.choice<RoiReduction>("mode", {{"avg", RoiReduction::mean}, {"max", RoiReduction::max_term}})};
    if (const std::int64_t points = c.integer("sampling_ratio", 0); points > 0)
        options.fewest_points = options.most_points = points;
    c.give(roi_align(c[0], c[1], c[2], {c.integer("output_height", 1), c.integer("output_width", 1)}, options));
}

void import_max_roi_pool(Call& c) {
    const std::vector<Value> columns = split(c[1], 1, {1, 4});
    c.give(roi_pool(c[0], columns[1], cast(squeeze(columns[0], {1}), i64), c.integers("pooled_shape"),
                    c.real("spatial_scale", 1)));
}

}  // namespace

Rows pooling_rows() {
    return {
        {"AveragePool", [](Call& c) { c.give(average_pool(c[0], read_pool_options(c))); }},
        {"Col2Im", import_col2im},
        {"GlobalAveragePool", [](Call& c) { c.give(mean(c[0], spatial_axes(c), keep)); }},
        {"GlobalLpPool", import_global_lp_pool, 2},
        {"GlobalMaxPool", [](Call& c) { c.give(max(c[0], spatial_axes(c), keep)); }},
        {"LpPool", [](Call& c) { c.give(lp_pool(c[0], static_cast<double>(c.integer("p", 2)), read_pool_options(c))); },
         2},
        {"MaxPool", import_max_pool},
        {"MaxRoiPool", import_max_roi_pool},
        {"MaxUnpool", import_max_unpool},
        {"RoiAlign", import_roi_align},
    };
}

}  // namespace ferrule::onnx
