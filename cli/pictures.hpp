#pragma once

#include <filesystem>

#include <ferrule/graph.hpp>

#include "arguments.hpp"

namespace ferrule::cli {

/// The format that the port's shape suggests. Where both layouts fit, ONNX's usual one wins.
std::optional<ImageFormat> format_of(const Port& port, const PictureFlags& flags);

/// Reads a picture as the input wants it. Throws if the input takes no picture, or one of another size.
Tensor load_picture(const std::filesystem::path& path, const Port& input, const PictureFlags& flags);

/// What `save_image` takes.
struct Picture {
    Tensor image;
    ImageFormat format;
};

/// An output's result as a picture. Throws if it is not one that `path` can hold.
Picture to_picture(const std::filesystem::path& path, const Port& output, const Tensor& result,
                   const PictureFlags& flags);

/// `flags`, with what they leave unsaid taken from `defaults`.
PictureFlags with_defaults(PictureFlags flags, const PictureFlags& defaults);

}  // namespace ferrule::cli
