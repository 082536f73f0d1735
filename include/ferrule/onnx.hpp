#pragma once

#include <filesystem>

#include "ferrule/graph.hpp"

namespace ferrule {

/// Reads an ONNX model. Weights stay in the mapped file and in its external data files, which must lie in the model's
/// folder and must not change while the graph, or a program made from it, lives.
/// Throws FileError for a missing or malformed file, and Unsupported, listing them all, for operators Ferrule lacks.
FERRULE_API Graph load_onnx(const std::filesystem::path& path);

}  // namespace ferrule
