#pragma once

#include <filesystem>
#include <map>
#include <string>

#include "ferrule/state.hpp"
#include "ferrule/tensor.hpp"

namespace ferrule {

/// What a safetensors file holds.
struct TensorSet {
    std::map<std::string, Tensor> tensors{};
    std::map<std::string, std::string> metadata{};
};

/// Reads a safetensors file. Blocks.
/// Throws FileError for a missing, cut-off or malformed file, and Unsupported for an element type that Ferrule lacks.
FERRULE_API TensorSet load_safetensors(const std::filesystem::path& path);

/// Writes one. An existing file is replaced only by a complete new one. Blocks.
/// Throws FileError if the file cannot be written, and Unsupported for an element type that the format lacks.
FERRULE_API void save_safetensors(const std::filesystem::path& path, const TensorSet& contents);

/// Writes each value of a state under its name, with a format version and anything `extra`, in the same way.
FERRULE_API void save_state(const std::filesystem::path& path, const State& state, TensorSet extra = {});

/// Sets each value of a state from a safetensors file, and gives the file's other contents. Blocks.
/// Throws FileError, and changes nothing, if the file is of a newer format, or a value is missing or does not fit.
FERRULE_API TensorSet load_state(const std::filesystem::path& path, const State& state);

}  // namespace ferrule
