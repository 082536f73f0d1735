#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "ferrule/file_type.hpp"

namespace ferrule::io {

/// A picture as it is stored: rows of red, green, blue and alpha, each from 0 to 65535.
struct Decoded {
    std::int64_t height = 0;
    std::int64_t width = 0;
    std::shared_ptr<const std::uint16_t> samples;
};

/// Decodes a PNG or JPEG file. Throws FileError.
Decoded decode_picture(std::span<const std::byte> file);

/// Encodes rows of 1 to 4 interleaved channels as PNG or JPEG. Throws InvalidArgument if the size is beyond the type.
std::vector<std::byte> encode_picture(FileType type, std::span<const std::uint8_t> samples, std::int64_t height,
                                      std::int64_t width);

}  // namespace ferrule::io
