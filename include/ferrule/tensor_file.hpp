#pragma once

#include <filesystem>
#include <string_view>

#include "ferrule/tensor.hpp"

namespace ferrule {

/// Reads a NumPy array (.npy) or an ONNX tensor (.pb), by the path's extension, as a contiguous tensor. Blocks.
/// Throws FileError for a missing, cut-off or malformed file, and Unsupported for an element type that Ferrule lacks.
FERRULE_API Tensor load_tensor(const std::filesystem::path& path);

/// Like the other `load_tensor`, but gives elements of type `dtype`. Floats are rounded to another float type, and
/// integers go to another integer type. Throws InvalidArgument for any other pair of types, or if a value does not fit.
FERRULE_API Tensor load_tensor(const std::filesystem::path& path, DType dtype);

/// Writes a NumPy array (.npy) or an ONNX tensor (.pb), by the path's extension. Only the latter keeps `name`. NumPy
/// has no bf16 or storage types, so there they are widened to f32, i8 or u8. An existing file is replaced only by a
/// complete new one. Blocks. Throws FileError if the file cannot be written.
FERRULE_API void save_tensor(const std::filesystem::path& path, const Tensor& tensor, std::string_view name = {});

}  // namespace ferrule
