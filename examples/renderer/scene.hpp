#pragma once

// What the two renderers share: their arguments, the size of each frame, and saving a frame.

#include <array>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>

#include <ferrule/ferrule.hpp>

namespace scene {

constexpr int frames_in_flight = 3;

struct Size {
    std::uint32_t width = 0;
    std::uint32_t height = 0;

    Size doubled() const { return {2 * width, 2 * height}; }
};

struct Settings {
    explicit Settings(std::span<char*> arguments) {
        if (arguments.size() != 6) throw std::invalid_argument("the arguments are MODEL FOLDER FRAMES WIDTH HEIGHT");
        model = arguments[1];
        folder = arguments[2];
        frames = std::stoi(arguments[3]);
        const int width = std::stoi(arguments[4]);
        const int height = std::stoi(arguments[5]);
        if (std::min(width, height) < 4) throw std::invalid_argument("the width and height must be at least 4");
        largest = {static_cast<std::uint32_t>(width / 2), static_cast<std::uint32_t>(height / 2)};
    }

    /// A real renderer would choose by the time that its last frames took.
    Size size_of(int frame) const {
        return {largest.width - (frame * 7 % (largest.width / 2)), largest.height - (frame * 5 % (largest.height / 2))};
    }

    /// The model, which doubles a picture's size, from the frame "small" to the frame "large".
    ferrule::Program compile(const ferrule::Device& device, ferrule::PixelFormat pixels) const {
        const ferrule::Graph graph = ferrule::load_onnx(model);
        return ferrule::compile(
            with_frames(graph, {{graph.inputs().at(0).name, {{.pixels = pixels, .name = "small"}}},
                                {graph.outputs().at(0).name, {{.pixels = pixels, .name = "large"}}}}),
            device, {.precision = ferrule::Precision::f16});
    }

    /// Writes RGBA pixels, row after row, as NAME-FRAME.png.
    void save(const std::string& name, int frame, const std::byte* pixels, Size size) const {
        const ferrule::Tensor tensor = ferrule::Tensor::from_bytes(ferrule::u8, {1, size.height, size.width, 4},
                                                                   {pixels, std::size_t{4} * size.width * size.height});
        save_image(folder / (name + "-" + std::to_string(frame) + ".png"), tensor,
                   {.layout = ferrule::ImageLayout::nhwc});
    }

    std::filesystem::path model;
    std::filesystem::path folder;
    int frames = 0;
    /// Of what is drawn, which is half of what is shown.
    Size largest;
};

/// Sets the frame's size by the names that the model gives its input's extents.
inline void resize(ferrule::Bindings& bindings, const std::array<std::string, 2>& names, Size size) {
    bindings.resize({{names[0], size.height}, {names[1], size.width}});
}

inline std::array<std::string, 2> extent_names(const ferrule::Program& program) {
    const ferrule::Extents& shape = program.inputs()[0].shape;
    return {to_string(shape[0]), to_string(shape[1])};
}

}  // namespace scene
