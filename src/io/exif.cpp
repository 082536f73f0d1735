#include "io/exif.hpp"

namespace ferrule::io {
namespace {

using Bytes = std::span<const std::byte>;

/// An unsigned number of `size` bytes, or 0 if it lies outside.
std::size_t number_at(Bytes bytes, std::size_t offset, std::size_t size, bool big_endian = true) {
    if (offset + size > bytes.size()) return 0;
    std::size_t number = 0;
    for (std::size_t i = 0; i < size; ++i) {
        number = number << 8 | std::to_integer<std::size_t>(bytes[offset + (big_endian ? i : size - 1 - i)]);
    }
    return number;
}

/// The TIFF structure in a JPEG's EXIF segment, to the end of the file.
Bytes find_exif(Bytes file) {
    constexpr std::size_t start_of_image = 0xffd8;
    constexpr std::size_t start_of_scan = 0xffda;
    constexpr std::size_t app1 = 0xffe1;
    constexpr std::size_t signature = 0x4578'6966'0000;  // "Exif\0\0"
    if (number_at(file, 0, 2) != start_of_image) return {};
    for (std::size_t at = 2; number_at(file, at, 1) == 0xff; at += 2 + number_at(file, at + 2, 2)) {
        const std::size_t marker = number_at(file, at, 2);
        if (marker == start_of_scan) break;
        if (marker == app1 && number_at(file, at + 4, 6) == signature) return file.subspan(at + 10);
    }
    return {};
}

/// The orientation's code, from 1 to 8, or 0.
std::size_t orientation_code(Bytes tiff) {
    constexpr std::size_t orientation_tag = 0x0112;
    constexpr std::size_t entry_size = 12;
    const bool big_endian = number_at(tiff, 0, 1) == 'M';
    const std::size_t directory = number_at(tiff, 4, 4, big_endian);
    for (std::size_t i = 0; i < number_at(tiff, directory, 2, big_endian); ++i) {
        const std::size_t entry = directory + 2 + i * entry_size;
        if (number_at(tiff, entry, 2, big_endian) == orientation_tag) return number_at(tiff, entry + 8, 2, big_endian);
    }
    return 0;
}

}  // namespace

Orientation exif_orientation(Bytes file) {
    switch (orientation_code(find_exif(file))) {
    case 2: return {.mirror_x = true};
    case 3: return {.mirror_x = true, .mirror_y = true};
    case 4: return {.mirror_y = true};
    case 5: return {.transpose = true};
    case 6: return {.mirror_x = true, .transpose = true};
    case 7: return {.mirror_x = true, .mirror_y = true, .transpose = true};
    case 8: return {.mirror_y = true, .transpose = true};
    default: return {};
    }
}

}  // namespace ferrule::io
