// The API in one page. Run it in a folder that holds x2.onnx and photo.png.

#include <iostream>

#include <ferrule/ferrule.hpp>

namespace fr = ferrule;

int main() try {
    // Run a model. "auto" takes CUDA, else a hardware Vulkan device, else the CPU.
    fr::Device device = fr::Device::open("auto");
    fr::Program upscale = fr::compile(fr::load_onnx("x2.onnx"), device, {.precision = fr::Precision::f16});
    fr::save_image("large.png", upscale(fr::load_image("photo.png"))[0]);

    // Build a graph. Values broadcast as in NumPy; "n" is an extent known only at the call.
    fr::Graph graph;
    fr::Value x = graph.input("x", fr::f32, {"n"});
    graph.output("y", fr::cumsum(fr::abs(x) * 2.0f, /*axis=*/0));
    fr::Program program = fr::compile(graph, device);

    // Tensors move between host and device by themselves, and only when they must.
    fr::Tensor in = fr::Tensor::from(std::vector<float>{1, -2, 3, -4});
    fr::Tensor out = program(in)[0];           // returns at once
    float last = out.read<float>()[3];         // waits, downloads once
    in.reshape({2, 2}).write<float>()[0] = 5;  // a view: every view of this storage sees the change
    auto sent = device.statistics().bytes_uploaded;

    std::cout << "last sum: " << last << "\nafter the write: " << program(in)[0].read<float>()[3] << '\n';
    std::cout << "bytes sent to " << device.id() << ": " << sent << '\n';
} catch (const fr::Error& error) {
    std::cerr << "tour: " << error.what() << '\n';
    return 1;
}
