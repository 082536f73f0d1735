#include <algorithm>
#include <cerrno>
#include <future>

#include <ferrule/frames.hpp>
#include <ferrule/program.hpp>

#include "base/process/process.hpp"
#include "pictures.hpp"
#include "ports.hpp"
#include "run.hpp"
#include "run_progress.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

std::size_t streamed_output(const Arguments& arguments, const std::vector<Port>& ports) {
    const auto paths = assign(arguments.outputs, ports, "output");
    const auto found = std::ranges::find(paths, "-");
    if (found == paths.end() || arguments.outputs.size() != 1)
        fail("with -i -, one output goes to -o - and none to a file");
    if (arguments.json) fail("--json and the frames cannot share standard output");
    if (process::is_terminal(stdout)) fail("the frames would go to the terminal; send them to a pipe or a file");
    return found - paths.begin();
}

Frame frame_for(const Port& port, std::string_view role, PixelFormat pixels, const PictureFlags& flags) {
    const std::optional<ImageFormat> format = format_of(port, flags);
    if (!format) {
        fail("{} '{}' cannot be a frame: {} is not one picture with 1, 3 or 4 channels", role, port.name,
             describe(port));
    }
    return {.pixels = pixels, .format = *format};
}

/// Height x width x components.
Shape frame_shape(const Port& port, const Shape& size) {
    const std::optional<Shape> fixed = fixed_shape(port);
    if (size.empty() && !fixed) fail("raw frames do not tell their size; give it with --frame-size WIDTHxHEIGHT");
    Shape shape = size.empty() ? *fixed : Shape{size[1], size[0], port.shape[2].number().value()};
    if (!fits(shape, port)) {
        fail("the frames are {} x {} pixels, but input '{}' takes {} x {}", shape[1], shape[0], port.name,
             to_string(port.shape[1]), to_string(port.shape[0]));
    }
    return shape;
}

/// Fills a tensor from standard input, and gives the number of bytes that there were for it.
std::size_t read_frame(const Tensor& frame) {
    const Access<std::uint8_t> pixels = frame.overwrite<std::uint8_t>();
    const std::size_t count = std::fread(pixels.span().data(), 1, pixels.size(), process::binary_input());
    if (std::ferror(process::binary_input()) != 0) {
        fail("cannot read standard input: {}", std::generic_category().message(errno));
    }
    return count;
}

void write_frame(const Tensor& frame) {
    const Access<const std::uint8_t> pixels = frame.read<std::uint8_t>();
    std::FILE* const output = process::binary_output();
    if (std::fwrite(pixels.span().data(), pixels.size(), 1, output) != 1 || std::fflush(output) != 0) {
        fail("cannot write to standard output: {}", std::generic_category().message(errno));
    }
}

}  // namespace

ExitStatus run_frames(const Arguments& arguments, const Graph& graph, std::size_t varying) {
    const std::size_t streamed = streamed_output(arguments, graph.outputs());
    const Port input = graph.inputs()[varying];
    const Port output = graph.outputs()[streamed];
    const InputReader reader(arguments, graph.inputs());
    const FrameFlags& flags = arguments.frames;
    const Graph framed =
        with_frames(graph, {{input.name, {frame_for(input, "input", flags.input, reader.flags(varying))}},
                            {output.name,
                             {frame_for(output, "output", flags.output.value_or(flags.input),
                                        with_defaults(arguments.output_pictures, arguments.input_pictures))}}});
    const Tensor frame = Tensor::zeros(u8, frame_shape(framed.inputs()[varying], flags.size));
    std::vector<Tensor> inputs = reader.read_others(varying);
    inputs.insert(inputs.begin() + static_cast<std::ptrdiff_t>(varying), frame);
    const Device device = Device::open(arguments.device, arguments.device_options);
    const Program program = compile(framed, device, arguments.compile_options);

    // A thread of its own writes each result as soon as it is there, while this one waits for the next frame.
    RunProgress progress("frames", std::nullopt);
    std::future<void> writing;
    Shape result_shape;
    std::size_t bytes = 0;
    while (std::cmp_equal(bytes = read_frame(frame), frame.size())) {
        const Tensor result = program(inputs)[streamed];
        if (progress.count() == 0) {
            result_shape = result.shape();
            fmt::print(stderr, "writing frames of {}x{}, made on {}\n", result_shape[1], result_shape[0], device.id());
        }
        if (result.shape() != result_shape) fail("the result of frame {} has another size", progress.count() + 1);
        if (writing.valid()) writing.get();
        writing = std::async(std::launch::async, write_frame, result);
        progress.advance();
    }
    if (writing.valid()) writing.get();
    if (bytes > 0) {
        fail("the input ends {} bytes into frame {}, which needs {}; check --frame-size and --pixel-format", bytes,
             progress.count() + 1, frame.size());
    }
    if (progress.count() == 0) fail("standard input holds no frame");
    progress.finish();
    return done;
}

}  // namespace ferrule::cli
