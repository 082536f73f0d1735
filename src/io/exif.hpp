#pragma once

#include <cstddef>
#include <span>

namespace ferrule::io {

/// How to find a pixel of the upright picture in the stored one: mirror its coordinates, then exchange them.
struct Orientation {
    bool mirror_x = false;
    bool mirror_y = false;
    bool transpose = false;
};

/// What a JPEG file's EXIF data says. Any other file, and one whose EXIF data is damaged, is upright as it is stored.
Orientation exif_orientation(std::span<const std::byte> file);

}  // namespace ferrule::io
