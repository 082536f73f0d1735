#pragma once

#include <cmath>

#include <ferrule/ferrule.hpp>

namespace quality {

namespace fr = ferrule;

/// Bicubic resampling as Pillow and MATLAB do it, which is what upscalers are commonly measured with.
inline constexpr fr::ResizeOptions bicubic{
    .interpolation = fr::Interpolation::cubic, .antialias = true, .cubic_coefficient = -0.5, .exclude_outside = true};

/// A picture in [0, 1] as a file holds it: clamped, and counted from 0 to 255.
inline fr::Value levels(const fr::Value& picture) {
    return round(clip(picture, 0, 1) * 255);
}

/// A picture without the last row or column, where their number is odd.
inline fr::Tensor even_part(const fr::Tensor& picture) {
    return picture.slice(2, 0, picture.shape()[2] / 2 * 2).slice(3, 0, picture.shape()[3] / 2 * 2);
}

inline fr::Tensor resized(const fr::Tensor& picture, double scale, const fr::Device& device) {
    fr::Graph graph;
    const fr::Value x = graph.input("picture", fr::f32, {1, 3, "height", "width"});
    graph.output("resized", levels(rescale(x, {scale, scale}, bicubic)) / 255);
    return fr::compile(graph, device)(picture)[0];
}

/// The peak signal-to-noise ratio in dB, over all pixels and colours.
inline double psnr(const fr::Tensor& picture, const fr::Tensor& truth, const fr::Device& device) {
    fr::Graph graph;
    const fr::Value a = graph.input("picture", fr::f32, {1, 3, "height", "width"});
    const fr::Value b = graph.input("truth", fr::f32, a.shape());
    graph.output("error", mean(square(levels(a) - levels(b))));
    return 10 * std::log10(255 * 255 / fr::compile(graph, device)({picture, truth})[0].to_doubles()[0]);
}

}  // namespace quality
