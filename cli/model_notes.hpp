#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <ferrule/onnx.hpp>

#include "arguments.hpp"

namespace ferrule::cli {

/// What `train` leaves in a model's metadata for those who run it.
struct ModelNotes {
    /// The names of the first output's classes.
    std::vector<std::string> classes;
    /// How pictures became the first input.
    PictureFlags pictures;
};

/// Empty for a model without any. Throws if they are damaged, or of a newer format.
ModelNotes read_notes(const std::filesystem::path& model);

void write_notes(const ModelNotes& notes, OnnxMetadata& metadata);

}  // namespace ferrule::cli
