#include "pictures.hpp"

#include <algorithm>

#include <ferrule/file_type.hpp>
#include <ferrule/nn/data_files.hpp>

#include "ports.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

struct PictureAxes {
    int channel;
    int height;
    int width;
};

PictureAxes axes_of(ImageLayout layout) {
    return layout == ImageLayout::nchw ? PictureAxes{1, 2, 3} : PictureAxes{3, 1, 2};
}

/// A port may lack the batch axis, and a grey one the channel axis too. This puts them back, as 1.
template <class Sizes>
Sizes with_four_axes(Sizes shape, ImageLayout layout) {
    if (shape.size() == 2) shape.insert(layout == ImageLayout::nchw ? shape.begin() : shape.end(), 1);
    if (shape.size() == 3) shape.insert(shape.begin(), 1);
    return shape;
}

/// The channels that a port has if it holds one picture in this layout. An open extent counts as `if_open`.
std::optional<std::int64_t> channel_count(const Port& port, ImageLayout layout, std::int64_t if_open) {
    const Extents shape = with_four_axes(port.shape, layout);
    if (shape.size() != 4 || shape[0].number().value_or(1) != 1) return std::nullopt;
    const std::int64_t count = shape[axes_of(layout).channel].number().value_or(if_open);
    return count == 1 || count == 3 || count == 4 ? std::optional(count) : std::nullopt;
}

std::array<float, 3> for_each_colour(const std::vector<float>& numbers, float otherwise) {
    if (numbers.size() == 3) return {numbers[0], numbers[1], numbers[2]};
    const float all = numbers.empty() ? otherwise : numbers[0];
    return {all, all, all};
}

ImageFormat make_format(DType dtype, ImageLayout layout, std::int64_t channels, const PictureFlags& flags) {
    return {.layout = layout,
            .channels = channels == 1 ? ChannelOrder::grey : flags.order.value_or(ChannelOrder::rgb),
            .alpha = channels == 4,
            .dtype = dtype,
            .range = flags.range.empty() ? std::nullopt : std::optional(ValueRange{flags.range[0], flags.range[1]}),
            .mean = for_each_colour(flags.mean, 0),
            .deviation = for_each_colour(flags.deviation, 1),
            .transfer = flags.transfer.value_or(TransferCurve::srgb)};
}

[[noreturn]] void refuse(const std::filesystem::path& path, std::string_view role, const Port& port) {
    fail("cannot use '{}' for {} '{}': {} is not one picture with 1, 3 or 4 channels; use a .npy file{}", path.string(),
         role, port.name, describe(port), fixed_shape(port) ? "" : ", or say where the channels are with --layout");
}

}  // namespace

std::optional<ImageFormat> format_of(const Port& port, const PictureFlags& flags) {
    for (const ImageLayout layout : {ImageLayout::nchw, ImageLayout::nhwc}) {
        if (flags.layout.value_or(layout) != layout) continue;
        if (const auto channels = channel_count(port, layout, flags.layout ? 3 : 0)) {
            return make_format(port.dtype, layout, *channels, flags);
        }
    }
    return std::nullopt;
}

Tensor load_picture(const std::filesystem::path& path, const Port& input, const PictureFlags& flags) {
    const std::optional<ImageFormat> format = format_of(input, flags);
    if (!format) refuse(path, "input", input);
    const Tensor image =
        flags.size.empty() ? load_image(path, *format) : nn::PictureReader(flags.size[0], flags.size[1], *format)(path);
    const Shape& shape = image.shape();
    const PictureAxes axes = axes_of(format->layout);
    const Port wanted{.name = input.name, .shape = with_four_axes(input.shape, format->layout)};
    if (!fits(shape, wanted)) {
        fail("'{}' is {} x {} pixels, but input '{}' takes {} x {}; resize the picture first", path.string(),
             shape[axes.width], shape[axes.height], input.name, to_string(wanted.shape[axes.width]),
             to_string(wanted.shape[axes.height]));
    }
    if (input.shape.size() == 2) return image.reshape({shape[axes.height], shape[axes.width]});
    return image.reshape(Shape(shape.end() - std::ssize(input.shape), shape.end()));
}

Picture to_picture(const std::filesystem::path& path, const Port& output, const Tensor& result,
                   const PictureFlags& flags) {
    const Port actual{output.name, result.dtype(), Extents(result.shape().begin(), result.shape().end())};
    // The declared shape comes first: in a tiny result, a height of 3 would pass for the channels.
    PictureFlags known = flags;
    if (const auto declared = format_of(output, flags)) known.layout = declared->layout;
    const std::optional<ImageFormat> format = format_of(actual, known);
    if (!format || result.size() == 0) refuse(path, "output", actual);
    if (file_type(path) == FileType::jpeg && std::ranges::max(result.shape()) > 65535) {
        fail("cannot use '{}' for output '{}': {} is too large for JPEG", path.string(), output.name, describe(actual));
    }
    return {result.reshape(with_four_axes(result.shape(), format->layout)), *format};
}

PictureFlags with_defaults(PictureFlags flags, const PictureFlags& defaults) {
    if (!flags.layout) flags.layout = defaults.layout;
    if (!flags.order) flags.order = defaults.order;
    if (!flags.transfer) flags.transfer = defaults.transfer;
    if (flags.range.empty()) flags.range = defaults.range;
    if (flags.mean.empty()) flags.mean = defaults.mean;
    if (flags.deviation.empty()) flags.deviation = defaults.deviation;
    if (flags.size.empty()) flags.size = defaults.size;
    return flags;
}

}  // namespace ferrule::cli
