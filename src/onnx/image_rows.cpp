#include <algorithm>

#include "ferrule/ops.hpp"
#include "onnx/table.hpp"
#include "ops/lowering.hpp"
#include "ops/resample.hpp"
#include "reference/lanes.hpp"

namespace ferrule::onnx {
namespace {

using ops::Fraction;
using ops::Resampling;

Interpolation read_interpolation(Call& c) {
    using enum Interpolation;
    return c.choice<Interpolation>("mode",
                                   {{"nearest", nearest}, {"linear", linear}, {"bilinear", linear}, {"cubic", cubic}});
}

/// Before opset 11 there were no options. The nearest pixel was the one before when growing and after when shrinking.
void give_legacy_resize(Call& c, std::vector<double> scales) {
    require(std::ssize(scales) == c[0].rank(), "it has {} scales for {} axes", scales.size(), c[0].rank());
    ResizeOptions options{
        .interpolation = read_interpolation(c), .coordinates = Coordinates::asymmetric, .rounding = Rounding::ceil};
    Value x = c[0];
    if (options.interpolation == Interpolation::nearest &&
        std::ranges::any_of(scales, [](double s) { return s < 1; })) {
        std::vector<double> shrinking = scales;
        for (double& scale : shrinking) scale = std::min(scale, 1.0);
        for (double& scale : scales) scale = std::max(scale, 1.0);
        x = rescale(x, shrinking, options);
    }
    options.rounding = Rounding::floor;
    c.give(rescale(x, scales, options));
}

std::vector<double> reals(Call& c, std::size_t index) {
    return reference::to_lanes<double>(c.array(index));
}

void import_upsample(Call& c) {
    if (c.opset() >= 9) return give_legacy_resize(c, reals(c, 1));
    if (c.opset() < 7) return give_legacy_resize(c, {1, 1, c.real("height_scale"), c.real("width_scale")});
    const std::vector<float> scales = c.reals("scales");
    give_legacy_resize(c, {scales.begin(), scales.end()});
}

ResizeOptions read_resize_options(Call& c) {
    using enum Coordinates;
    return {.interpolation = read_interpolation(c),
            .coordinates =
                c.choice<Coordinates>("coordinate_transformation_mode", {{"half_pixel", half_pixel},
                                                                         {"half_pixel_symmetric", half_pixel_symmetric},
                                                                         {"pytorch_half_pixel", pytorch_half_pixel},
                                                                         {"align_corners", align_corners},
                                                                         {"asymmetric", asymmetric},
                                                                         {"tf_half_pixel_for_nn", half_pixel_to_corner},
                                                                         {"tf_crop_and_resize", align_corners}}),
            .rounding = c.choice<Rounding>("nearest_mode", {{"round_prefer_floor", Rounding::half_down},
                                                            {"round_prefer_ceil", Rounding::half_up},
                                                            {"floor", Rounding::floor},
                                                            {"ceil", Rounding::ceil}}),
            .antialias = c.flag("antialias"),
            .cubic_coefficient = c.real("cubic_coeff_a", -0.75),
            .exclude_outside = c.flag("exclude_outside")};
}

std::vector<Resampling> by_scales(Call& c, const Extents& input) {
    const std::vector<double> scales = reals(c, 2);
    require(scales.size() == input.size(), "it has {} scales for {} axes", scales.size(), input.size());
    std::vector<Resampling> result;
    for (const double scale : scales) result.push_back(ops::scaled(input[result.size()], scale));
    return result;
}

std::vector<Resampling> by_sizes(Call& c, const Extents& input) {
    const Extents sizes = c.extents(3);
    require(sizes.size() == input.size(), "it has {} sizes for {} axes", sizes.size(), input.size());
    std::vector<Resampling> result;
    for (const Extent& size : sizes) result.push_back({size, {size, input[result.size()]}});

    const int policy =
        c.choice<int>("keep_aspect_ratio_policy", {{"stretch", 0}, {"not_larger", -1}, {"not_smaller", 1}});
    if (policy == 0 || result.empty()) return result;
    Fraction common = result[0].scale;
    for (const Resampling& axis : result) {
        const Extent excess = (axis.scale.numerator * common.denominator) - (common.numerator * axis.scale.denominator);
        if (ops::fixed(excess * policy, "to keep the aspect ratio, each extent") > 0) common = axis.scale;
    }
    for (std::size_t i = 0; i < result.size(); ++i) {
        result[i] = {((2 * input[i] * common.numerator) + common.denominator) / (2 * common.denominator), common};
    }
    return result;
}

void import_resize(Call& c) {
    if (c.opset() < 11) return give_legacy_resize(c, reals(c, 1));
    const Value x = c[0];
    Axes axes = c.has("axes") ? to_axes(c.integers("axes")) : all_axes(x.rank());
    for (int& axis : axes) axis = normalize_axis(axis, x.rank());
    // Exporters write an empty tensor for the one that is left out.
    const auto given = [&](std::size_t index) { return c.has(index) && c[index].shape() != Extents{0}; };
    const bool has_sizes = given(3);
    require(given(2) != has_sizes, "it needs either scales or sizes");
    c.ignore("keep_aspect_ratio_policy");
    std::vector<Resampling> chosen = (has_sizes ? by_sizes : by_scales)(c, permuted(x.shape(), axes));

    const double fill = c.real("extrapolation_value", 0);
    if (given(1) && c.text("coordinate_transformation_mode", "") == "tf_crop_and_resize") {
        const std::vector<double> roi = reals(c, 1);
        require(roi.size() == 2 * axes.size(), "its roi has {} numbers for {} axes", roi.size(), axes.size());
        for (std::size_t i = 0; i < axes.size(); ++i) chosen[i].crop = {roi[i], roi[axes.size() + i], fill};
    }
    std::vector<Resampling> all;
    for (const Extent& extent : x.shape()) all.push_back({extent, {1}});
    for (std::size_t i = 0; i < axes.size(); ++i) all[axes[i]] = chosen[i];
    c.give(ops::resample(x, all, read_resize_options(c)));
}

void import_grid_sample(Call& c) {
    using enum Interpolation;
    const GridOptions options{
        .align_corners = c.flag("align_corners"),
        .interpolation = c.choice<Interpolation>(
            "mode",
            {{"linear", linear}, {"bilinear", linear}, {"nearest", nearest}, {"cubic", cubic}, {"bicubic", cubic}}),
        .border = c.choice<Border>(
            "padding_mode", {{"zeros", Border::zeros}, {"border", Border::edge}, {"reflection", Border::reflect}})};
    c.give(cast(grid_sample(is_float(c[0].dtype()) ? c[0] : cast(c[0], f64), c[1], options), c[0].dtype()));
}

void import_affine_grid(Call& c) {
    const Extents shape = c.extents(1);
    require(shape.size() > 2, "its size has no spatial extents");
    c.give(affine_grid(c[0], ops::part(shape, 2, shape.size()), {.align_corners = c.flag("align_corners")}));
}

void import_image_scaler(Call& c) {
    const Value scaled = c[0] * c.real("scale", 1);
    const std::vector<float> bias = c.reals("bias");
    if (bias.empty()) return c.give(scaled);
    const Value vector = cast(ops::constant(c.graph(), HostArray::copy_of(bias, {std::ssize(bias)})), scaled.dtype());
    c.give(scaled + ops::along(vector, 1, scaled.rank()));
}

void import_crop(Call& c) {
    // Left, top, right and bottom; and `scale`, despite its name, is the height and width to keep.
    const Extents border = ir::to_extents(c.integers("border"));
    const Extents kept = ir::to_extents(c.integers("scale", Shape()));
    require(c[0].rank() == 4 && border.size() == 4 && (kept.empty() || kept.size() == 2),
            "it needs an image of 4 axes, a border of 4 numbers and a scale of 2");
    const Extent height = kept.empty() ? c[0].extent(2) - border[1] - border[3] : kept[0];
    const Extent width = kept.empty() ? c[0].extent(3) - border[0] - border[2] : kept[1];
    c.give(ops::narrow(ops::narrow(c[0], 2, border[1], height), 3, border[0], width));
}

}  // namespace

Rows image_rows() {
    return {
        {"AffineGrid", import_affine_grid},   {"Crop", import_crop},     {"GridSample", import_grid_sample},
        {"ImageScaler", import_image_scaler}, {"Resize", import_resize}, {"Upsample", import_upsample},
    };
}

}  // namespace ferrule::onnx
