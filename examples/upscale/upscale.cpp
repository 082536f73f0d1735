// Enlarges a photo with an ONNX network on the best device, and puts the result beside the photo's own pixels.

#include <algorithm>
#include <iostream>
#include <string>
#include <vector>

#include <ferrule/ferrule.hpp>

namespace fr = ferrule;

namespace {

/// On the left, the photo with each pixel repeated until it has the result's size; on the right, the result.
fr::Tensor side_by_side(const fr::Tensor& photo, const fr::Tensor& result) {
    const std::int64_t height = result.shape()[2];
    const std::int64_t width = result.shape()[3];
    const std::int64_t scale = width / photo.shape()[3];
    const std::int64_t gap = 8;
    fr::Tensor both = fr::Tensor::zeros(fr::f32, {1, 3, height, width + gap + width});

    const auto before = photo.read<float>();
    const auto after = result.read<float>();
    const auto pixels = both.write<float>();
    for (std::int64_t c = 0; c < 3; ++c) {
        for (std::int64_t y = 0; y < height; ++y) {
            for (std::int64_t x = 0; x < width; ++x) {
                pixels.at({0, c, y, x}) = before.at({0, c, y / scale, x / scale});
                pixels.at({0, c, y, width + gap + x}) = after.at({0, c, y, x});
            }
        }
    }
    return both;
}

double median_milliseconds(const fr::Program& program, const fr::Tensor& input) {
    std::vector<double> times = program.plan({{program.inputs()[0].name, input.shape()}}).time({input}, 5);
    std::ranges::sort(times);
    return times[times.size() / 2];
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc != 5) {
        std::cerr << "Usage: upscale MODEL PHOTO RESULT COMPARISON\n";
        return 2;
    }
    const fr::Tensor photo = fr::load_image(argv[2]);
    const fr::Device device = fr::Device::open("auto");
    const fr::Program upscale = fr::compile(fr::load_onnx(argv[1]), device, {.precision = fr::Precision::f16});
    const fr::Tensor result = upscale(photo)[0];

    std::cout.precision(3);
    std::cout << "Device: " << device.id() << ", " << device.info().detail << '\n';
    std::cout << "Time:   " << median_milliseconds(upscale, photo) << " ms from " << photo.shape()[3] << " x "
              << photo.shape()[2] << " to " << result.shape()[3] << " x " << result.shape()[2] << std::endl;

    fr::save_image(argv[3], result);
    fr::save_image(argv[4], side_by_side(photo, result));
    std::cout << "Result: " << argv[3] << "\nBefore and after: " << argv[4] << '\n';
} catch (const std::exception& error) {
    std::cerr << "upscale: " << error.what() << '\n';
    return 1;
}
