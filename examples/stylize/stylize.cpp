// Repaints a photo with the user's style-transfer network, on the best device.

#include <algorithm>
#include <iostream>
#include <stdexcept>
#include <string>

#include <ferrule/ferrule.hpp>

namespace fr = ferrule;

namespace {

/// Wraps the network in a graph that takes a photo of any size. If the network's size is fixed, the photo is scaled to
/// fit and its edges are mirrored to fill the rest, so that the brush strokes are not stretched.
fr::Graph for_photo(const fr::Graph& network, const fr::Shape& shape) {
    if (network.inputs().size() != 1 || network.inputs()[0].shape.size() != 4) {
        throw std::runtime_error("the model must take one batch of pictures, as [batch, 3, height, width]");
    }
    const fr::Port port = network.inputs()[0];
    const std::int64_t height = shape[2];
    const std::int64_t width = shape[3];
    // Networks that halve the picture twice need a multiple of 4.
    const std::int64_t room_height = port.shape[2].number().value_or((height + 3) / 4 * 4);
    const std::int64_t room_width = port.shape[3].number().value_or((width + 3) / 4 * 4);
    const bool is_open = !port.shape[2].number() && !port.shape[3].number();
    const std::int64_t rows = is_open ? height : std::clamp<std::int64_t>(height * room_width / width, 1, room_height);
    const std::int64_t columns =
        is_open ? width : std::clamp<std::int64_t>(width * room_height / height, 1, room_width);

    fr::Graph graph;
    const fr::ResizeOptions smooth{.interpolation = fr::Interpolation::linear, .antialias = true};
    fr::Value x = fr::resize(graph.input("photo", fr::f32, {1, 3, height, width}), {rows, columns}, smooth);
    x = fr::pad(x, {0, 0}, {room_height - rows, room_width - columns}, {fr::PadMode::symmetric});
    x = fr::cast(fr::call(network, {fr::cast(x, port.dtype)})[0], fr::f32);
    x = fr::slice(fr::slice(x, 2, {.stop = rows}), 3, {.stop = columns});
    graph.output("painting", fr::resize(x, {height, width}, smooth));
    return graph;
}

}  // namespace

int main(int argc, char** argv) try {
    const std::string order = argc == 5 ? argv[4] : "rgb";
    if (argc < 4 || argc > 5 || (order != "rgb" && order != "bgr")) {
        std::cerr << "Usage: stylize MODEL PHOTO RESULT [rgb|bgr]\n";
        return 2;
    }
    const fr::ImageFormat format{.channels = order == "bgr" ? fr::ChannelOrder::bgr : fr::ChannelOrder::rgb,
                                 .range = fr::ValueRange{0, 255}};
    const fr::Tensor photo = fr::load_image(argv[2], format);
    const fr::Device device = fr::Device::open("auto");
    const fr::Program paint = fr::compile(for_photo(fr::load_onnx(argv[1]), photo.shape()), device);
    fr::save_image(argv[3], paint(photo)[0], format);
    std::cout << "Painted " << argv[3] << " on " << device.id() << '\n';
} catch (const std::exception& error) {
    std::cerr << "stylize: " << error.what() << '\n';
    return 1;
}
