#include "ferrule/image.hpp"

#include <cmath>
#include <utility>

#include "base/file.hpp"
#include "base/literal.hpp"
#include "interop/levels.hpp"
#include "io/codec.hpp"
#include "io/context.hpp"
#include "io/exif.hpp"

namespace ferrule {
namespace {

double to_linear(double level) {
    return level <= 0.04045 ? level / 12.92 : std::pow((level + 0.055) / 1.055, 2.4);
}

double to_srgb(double light) {
    return light <= 0.0031308 ? light * 12.92 : 1.055 * std::pow(light, 1 / 2.4) - 0.055;
}

/// The map between one channel of a tensor and the levels, from 0 to 1, of a picture.
struct Channel {
    int position = 0;  ///< among the picture's channels
    double scale = 1;
    double offset = 0;
    bool linear = false;

    double to_value(double level) const { return (linear ? to_linear(level) : level) * scale + offset; }
    double to_level(double value) const {
        const double level = (value - offset) / scale;
        return linear ? to_srgb(level) : level;
    }
};

/// The maps for a tensor of `count` channels. An even count ends with alpha.
std::vector<Channel> channel_maps(const ImageFormat& format, DType dtype, int count) {
    const int colours = count < 3 ? 1 : 3;
    std::vector<Channel> channels;
    for (const interop::LevelMap& map : interop::colour_maps(format, dtype, colours)) {
        const int i = static_cast<int>(channels.size());
        channels.push_back({.position = format.channels == ChannelOrder::bgr ? colours - 1 - i : i,
                            .scale = map.scale,
                            .offset = map.offset,
                            .linear = format.transfer == TransferCurve::linear});
    }
    const interop::LevelMap alpha = interop::alpha_map(format, dtype);
    if (count > colours) channels.push_back({.position = colours, .scale = alpha.scale, .offset = alpha.offset});
    return channels;
}

/// A decoded picture, seen upright.
class Upright {
public:
    explicit Upright(std::span<const std::byte> file)
        : stored_(io::decode_picture(file)), turn_(io::exif_orientation(file)) {}

    std::int64_t height() const { return turn_.transpose ? stored_.width : stored_.height; }
    std::int64_t width() const { return turn_.transpose ? stored_.height : stored_.width; }

    /// Red, green, blue and alpha, or grey and alpha, from 0 to 1.
    std::array<double, 4> levels(std::int64_t y, std::int64_t x, bool grey) const {
        if (turn_.mirror_x) x = width() - 1 - x;
        if (turn_.mirror_y) y = height() - 1 - y;
        if (turn_.transpose) std::swap(x, y);
        const std::uint16_t* pixel = stored_.samples.get() + (y * stored_.width + x) * 4;
        constexpr double full = 65535;
        if (grey) return {(299 * pixel[0] + 587 * pixel[1] + 114 * pixel[2]) / (1000 * full), pixel[3] / full};
        return {pixel[0] / full, pixel[1] / full, pixel[2] / full, pixel[3] / full};
    }

private:
    io::Decoded stored_;
    io::Orientation turn_;
};

Tensor to_tensor(const Upright& picture, const ImageFormat& format) {
    const bool grey = format.channels == ChannelOrder::grey;
    const int count = (grey ? 1 : 3) + (format.alpha ? 1 : 0);
    const std::vector<Channel> channels = channel_maps(format, format.dtype, count);
    const std::int64_t height = picture.height();
    const std::int64_t width = picture.width();
    const bool planar = format.layout == ImageLayout::nchw;
    const bool round = !is_float(format.dtype);
    const std::size_t element_size = size_of(format.dtype);

    std::vector<std::byte> bytes(height * width * count * element_size);
    for (std::int64_t y = 0; y < height; ++y) {
        for (std::int64_t x = 0; x < width; ++x) {
            const std::array<double, 4> levels = picture.levels(y, x, grey);
            for (int c = 0; c < count; ++c) {
                const double value = channels[c].to_value(levels[channels[c].position]);
                const std::int64_t position = planar ? (c * height + y) * width + x : (y * width + x) * count + c;
                Literal::of(format.dtype, round ? std::round(value) : value).store(&bytes[position * element_size]);
            }
        }
    }
    return Tensor::from_bytes(format.dtype, planar ? Shape{1, count, height, width} : Shape{1, height, width, count},
                              bytes);
}

/// A view of a picture as 1 x height x width x channels.
Tensor interleaved(const Tensor& image, ImageLayout layout) {
    const bool planar = layout == ImageLayout::nchw;
    const Shape& shape = image.shape();
    require(image.rank() == 4 && shape[0] == 1 && shape[planar ? 1 : 3] <= 4 && image.size() > 0,
            "a picture has the shape {}, with 1 to 4 channels, not {}",
            planar ? "[1, channels, height, width]" : "[1, height, width, channels]", to_string(shape));
    return planar ? image.permute({0, 2, 3, 1}) : image;
}

std::vector<std::uint8_t> to_samples(const Tensor& pixels, const ImageFormat& format) {
    const std::vector<Channel> channels = channel_maps(format, pixels.dtype(), static_cast<int>(pixels.shape()[3]));
    std::vector<std::uint8_t> samples(pixels.size());
    // A row at a time, because the whole picture as doubles could take gigabytes.
    for (std::int64_t y = 0; y < pixels.shape()[1]; ++y) {
        const std::vector<double> row = pixels.slice(1, y, y + 1).to_doubles();
        for (std::size_t first = 0; first < row.size(); first += channels.size()) {
            for (std::size_t c = 0; c < channels.size(); ++c) {
                const double level = channels[c].to_level(row[first + c]);
                const double clamped = level > 0 ? std::min(level, 1.0) : 0;
                samples[y * row.size() + first + channels[c].position] =
                    static_cast<std::uint8_t>(std::lround(clamped * 255));
            }
        }
    }
    return samples;
}

}  // namespace

Tensor load_image(const std::filesystem::path& path, const ImageFormat& format) {
    const MappedFile file(path);
    return io::on_file("read", path, [&] { return to_tensor(Upright(file.bytes()), format); });
}

void save_image(const std::filesystem::path& path, const Tensor& image, const ImageFormat& format) {
    const auto encode = [&] {
        const FileType type = file_type(path).value_or(FileType::npy);
        require<FileError>(type == FileType::png || type == FileType::jpeg,
                           "a picture's name must end in .png or .jpg");
        const Tensor pixels = interleaved(image, format.layout);
        return io::encode_picture(type, to_samples(pixels, format), pixels.shape()[1], pixels.shape()[2]);
    };
    replace_file(path, io::on_file("write", path, encode));
}

}  // namespace ferrule
