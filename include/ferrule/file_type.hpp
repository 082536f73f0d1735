#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "ferrule/export.hpp"

namespace ferrule {

/// The kinds of file that hold one tensor.
enum class FileType : std::uint8_t {
    npy,          ///< .npy, for `load_tensor` and `save_tensor`
    onnx_tensor,  ///< .pb, for `load_tensor` and `save_tensor`
    png,          ///< .png, for `load_image` and `save_image`
    jpeg,         ///< .jpg or .jpeg, for `load_image` and `save_image`
};

/// The kind that a path's extension names, in any letter case. The file need not exist.
FERRULE_API std::optional<FileType> file_type(const std::filesystem::path& path);

}  // namespace ferrule
