#include "io/codec.hpp"

#include <algorithm>
#include <cstring>
#include <new>

#include "base/error.hpp"
#include "base/limits.hpp"

// stb is compiled privately into this file, so it cannot clash with an application's own copy.
#define STB_IMAGE_IMPLEMENTATION
#define STB_IMAGE_STATIC
#define STBI_ONLY_PNG
#define STBI_ONLY_JPEG
#define STBI_NO_STDIO
#define STBI_NO_LINEAR
#define STBI_FAILURE_USERMSG
#define STBI_ASSERT(condition) static_cast<void>(0)
#define STB_IMAGE_WRITE_IMPLEMENTATION
#define STB_IMAGE_WRITE_STATIC
#define STBI_WRITE_NO_STDIO
#include <stb/stb_image.h>
#include <stb/stb_image_write.h>

namespace ferrule::io {
namespace {

/// Feeds the decoder, and notes if it asks for more than there is: by itself it would fill a cut-off JPEG with grey.
struct Source {
    std::span<const std::byte> rest;
    bool overrun = false;

    static int read(void* user, char* data, int wanted) {
        Source& source = *static_cast<Source*>(user);
        const std::size_t count = std::min<std::size_t>(wanted, source.rest.size());
        source.overrun |= wanted > 0 && count == 0;
        std::copy_n(source.rest.data(), count, reinterpret_cast<std::byte*>(data));
        source.rest = source.rest.subspan(count);
        return static_cast<int>(count);
    }
    static void skip(void* user, int count) {
        Source& source = *static_cast<Source*>(user);
        source.rest = source.rest.subspan(std::min<std::size_t>(count, source.rest.size()));
    }
    static int ended(void* user) { return static_cast<Source*>(user)->rest.empty() ? 1 : 0; }
};

void append(void* file, void* data, int count) {
    auto& bytes = *static_cast<std::vector<std::byte>*>(file);
    bytes.insert(bytes.end(), static_cast<std::byte*>(data), static_cast<std::byte*>(data) + count);
}

}  // namespace

Decoded decode_picture(std::span<const std::byte> file) {
    const stbi_io_callbacks callbacks{Source::read, Source::skip, Source::ended};
    int width = 0;
    int height = 0;
    Source header{file};
    stbi_info_from_callbacks(&callbacks, &header, &width, &height, nullptr);
    require<Unsupported>(std::int64_t{width} * height <= limits::picture_pixels,
                         "a picture of {} x {} is past the limit of {} pixels", width, height, limits::picture_pixels);
    Source source{file};
    const std::shared_ptr<std::uint16_t> samples(
        stbi_load_16_from_callbacks(&callbacks, &source, &width, &height, nullptr, STBI_rgb_alpha), stbi_image_free);
    require<FileError>(!source.overrun, "the picture is cut off");
    if (!samples) {
        const char* reason = stbi_failure_reason();
        fail<FileError>("it is not a whole PNG or JPEG picture ({})", reason != nullptr ? reason : "Corrupt data");
    }
    return {height, width, samples};
}

std::vector<std::byte> encode_picture(FileType type, std::span<const std::uint8_t> samples, std::int64_t height,
                                      std::int64_t width) {
    constexpr std::size_t most_samples = std::size_t{1} << 29;  // The encoders count bytes in an int.
    constexpr std::int64_t longest_jpeg_side = 65535;
    constexpr int jpeg_quality = 95;
    require(samples.size() <= most_samples && (type == FileType::png || std::max(height, width) <= longest_jpeg_side),
            "a picture of {} x {} pixels is too large for this kind of file", width, height);

    const auto rows = static_cast<int>(height);
    const auto columns = static_cast<int>(width);
    const int channels = static_cast<int>(samples.size()) / rows / columns;
    std::vector<std::byte> file;
    const int done = type == FileType::png
                         ? stbi_write_png_to_func(append, &file, columns, rows, channels, samples.data(), 0)
                         : stbi_write_jpg_to_func(append, &file, columns, rows, channels, samples.data(), jpeg_quality);
    if (done == 0) throw std::bad_alloc();
    return file;
}

}  // namespace ferrule::io
