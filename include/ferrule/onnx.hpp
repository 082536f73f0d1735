#pragma once

#include <filesystem>
#include <map>
#include <span>
#include <string>

#include "ferrule/graph.hpp"

namespace ferrule {

/// Reads an ONNX model. Weights stay in the mapped file and in its external data files, which must lie in the model's
/// folder and must not change while the graph, or a program made from it, lives. Blocks.
/// Throws FileError for a missing or malformed file, and Unsupported, listing them all, for operators Ferrule lacks.
FERRULE_API Graph load_onnx(const std::filesystem::path& path);

/// The same from the contents of such a file, of which the graph keeps a copy. They cannot refer to external data.
FERRULE_API Graph load_onnx(std::span<const std::byte> model);

/// The texts that a model carries beside its graph.
using OnnxMetadata = std::map<std::string, std::string>;

/// Reads them alone. Blocks. Throws FileError for a missing or malformed file.
FERRULE_API OnnxMetadata load_onnx_metadata(const std::filesystem::path& path);

/// Writes a graph as an ONNX model of opset 19. Parameters become initialisers of the same names, with their initial
/// values, and other state an input and an output. An existing file is replaced only by a complete new one. Blocks.
/// Throws Unsupported, naming the node, for what ONNX cannot express, and FileError if the file cannot be written.
FERRULE_API void save_onnx(const std::filesystem::path& path, const Graph& graph, const OnnxMetadata& metadata = {});

/// Throws Unsupported if `save_onnx` would, so that a program can know before it has trained for hours.
FERRULE_API void check_onnx_export(const Graph& graph);

}  // namespace ferrule
