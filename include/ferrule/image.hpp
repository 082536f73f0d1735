#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>

#include "ferrule/tensor.hpp"

namespace ferrule {

/// The order of a tensor's axes: batch (n), channel (c), height (h) and width (w).
enum class ImageLayout : std::uint8_t { nchw, nhwc };

/// The colour channels of a tensor.
enum class ChannelOrder : std::uint8_t {
    rgb,
    bgr,
    grey,  ///< one channel: 0.299 red + 0.587 green + 0.114 blue
};

/// How a tensor's values relate to light.
enum class TransferCurve : std::uint8_t {
    srgb,    ///< as pictures are stored, and as most networks are trained
    linear,  ///< in proportion to light
};

/// The values that stand for none and all of a channel.
struct ValueRange {
    float low = 0;
    float high = 1;
};

/// How a picture's pixels map to a tensor's elements. A colour `c` in [0, 1], on the transfer curve, becomes
/// `(low + c * (high - low) - mean) / deviation`. Alpha takes the range alone.
struct ImageFormat {
    ImageLayout layout = ImageLayout::nchw;
    ChannelOrder channels = ChannelOrder::rgb;
    /// Adds a last channel of opacity, by which the colours are not multiplied. Without it, opacity is ignored.
    bool alpha = false;
    DType dtype = f32;
    /// By default 0 to 1 for a tensor of floats or booleans, and 0 to 255 for one of integers.
    std::optional<ValueRange> range{};
    /// For each colour channel, in the tensor's order. Grey takes the first.
    std::array<float, 3> mean{0, 0, 0};
    /// For each colour channel, in the tensor's order. Grey takes the first.
    std::array<float, 3> deviation{1, 1, 1};
    TransferCurve transfer = TransferCurve::srgb;
};

/// Reads a PNG or JPEG file of any colour type and depth as a batch of one: by default f32, 1 x 3 x height x width,
/// RGB in [0, 1]. A JPEG is turned upright as its EXIF data says. Colour profiles are ignored. Blocks.
/// Throws FileError for a missing, cut-off or malformed file, and InvalidArgument for an empty range or a zero
/// deviation.
FERRULE_API Tensor load_image(const std::filesystem::path& path, const ImageFormat& format = {});

/// Writes a batch of one picture as PNG or JPEG, by the path's extension, clamped and rounded to 8 bits. NaN becomes 0.
/// The tensor itself gives the element type and the number of channels: grey, grey and alpha, colour, or colour and
/// alpha. JPEG drops alpha. An existing file is replaced only by a complete new one. Blocks.
/// Throws InvalidArgument if the tensor is no picture or a JPEG's side is above 65,535, and FileError if the file
/// cannot be written.
FERRULE_API void save_image(const std::filesystem::path& path, const Tensor& image, const ImageFormat& format = {});

}  // namespace ferrule
