#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "ferrule/graph.hpp"
#include "ferrule/image.hpp"

// Frames as a renderer or a video pipeline keeps them, as a graph's inputs and outputs.

namespace ferrule {

/// How a frame holds a pixel. The frame is a tensor of height x width x components.
enum class PixelFormat : std::uint8_t {
    // Bytes, in this order.
    grey8,
    rgb8,
    bgr8,
    rgba8,
    bgra8,
    // Four f32 components, of which these mean something. A Vulkan image of any usual format can be bound in their
    // place.
    r,   ///< grey, or one quantity such as depth
    rg,  ///< two quantities such as motion, which are two channels whatever `ImageFormat::channels` says
    rgba,
};

/// One frame, and how it maps to channels of a tensor.
struct Frame {
    PixelFormat pixels = PixelFormat::rgba8;
    /// The curve that the frame's values are on. A view of an sRGB format gives linear values. If this is
    /// `format.transfer`, as it should be for anything but colours, no curve is applied.
    TransferCurve transfer = TransferCurve::srgb;
    /// What the network takes or gives. In `with_frames` its element type is the model's.
    ImageFormat format{};
    /// For `with_frames`: the name of the new input or output. By default, that of the one that it replaces.
    std::string name{};
};

/// A frame as a batch of one picture, as `load_image` would give it. A frame without alpha is opaque.
FERRULE_API Value decode_frame(const Value& pixels, const Frame& frame);

/// A batch of one picture as a frame. As in `save_image`, the picture itself gives the element type and the number of
/// channels, and bytes are clamped and rounded, with NaN as 0. f32 components are not clamped.
FERRULE_API Value encode_frame(const Value& picture, const Frame& frame);

/// A copy of `model` in which the named inputs and outputs are frames. The frames of one input are joined along the
/// channels, as colour, albedo and normals are for a denoiser; an output has one frame. State stays state.
/// Throws InvalidArgument, naming the input or output, if it is no picture or has other channels than its frames.
FERRULE_API Graph with_frames(const Graph& model, const std::map<std::string, std::vector<Frame>>& frames);

}  // namespace ferrule
