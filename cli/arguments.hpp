#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include <ferrule/device.hpp>
#include <ferrule/frames.hpp>
#include <ferrule/options.hpp>

#include "fit_arguments.hpp"
#include "train_arguments.hpp"

namespace ferrule::cli {

enum ExitStatus : std::uint8_t { done = 0, failed = 1, wrong_usage = 2 };

/// What the user said about pictures. An empty member was not given.
struct PictureFlags {
    std::optional<ImageLayout> layout;
    std::optional<ChannelOrder> order;
    std::optional<TransferCurve> transfer;
    std::vector<float> range;
    std::vector<float> mean;
    std::vector<float> deviation;
    /// The height and width that input pictures are stretched to.
    Shape size;
};

/// The raw frames of `run -i - -o -`.
struct FrameFlags {
    /// Width and height, or nothing.
    Shape size;
    PixelFormat input = PixelFormat::rgb8;
    /// By default, the input's.
    std::optional<PixelFormat> output;
};

/// The command line. Each command reads only the members whose flags it has.
struct Arguments {
    ExitStatus (*command)(const Arguments&) = nullptr;
    std::filesystem::path model;
    std::vector<std::string> folders;

    std::string device = "auto";
    DeviceOptions device_options;
    CompileOptions compile_options;

    /// Each is FILE or NAME=FILE.
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    PictureFlags input_pictures;
    PictureFlags output_pictures;
    /// The extension, without its dot, of what `run` writes into a folder. By default png.
    std::optional<std::string> output_type;
    FrameFlags frames;
    /// The tolerance of `run --verify`.
    std::optional<double> verify;

    /// Each is SHAPE or NAME=SHAPE.
    std::vector<std::string> shapes;
    int runs = 60;

    TrainArguments train;
    FitArguments fit;

    bool json = false;
    bool dot = false;
    bool trace = false;
};

/// Fills `arguments`. If there is no command to run, prints the help, version or complaint and gives the exit status.
std::optional<ExitStatus> parse(int argc, char** argv, Arguments& arguments);

/// A shape written as 1x3x8x8, or nothing if the text is not one.
std::optional<Shape> parse_shape(std::string_view text);

}  // namespace ferrule::cli
