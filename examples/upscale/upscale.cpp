// Doubles a photo's size with an ONNX network on the best device, and compares that with bicubic interpolation.

#include <algorithm>
#include <iomanip>
#include <iostream>
#include <string>
#include <vector>

#include "quality.hpp"

namespace fr = ferrule;

namespace {

fr::Tensor side_by_side(const fr::Tensor& left, const fr::Tensor& right) {
    const std::int64_t width = left.shape()[3];
    const std::int64_t gap = 8;
    fr::Tensor both = fr::Tensor::zeros(fr::f32, {1, 3, left.shape()[2], width + gap + width});
    both.slice(3, 0, width).copy_from(left);
    both.slice(3, width + gap, width + gap + width).copy_from(right);
    return both;
}

double median_milliseconds(const fr::Program& program, const fr::Tensor& input) {
    std::vector<double> times = program.plan({{program.inputs()[0].name, input.shape()}}).time({input}, 5);
    std::ranges::sort(times);
    return times[times.size() / 2];
}

/// Nobody knows the photo at twice its size, so each method is given it at half its size, and must restore it.
void print_quality(const fr::Program& upscale, const fr::Tensor& photo, const fr::Device& device) {
    const fr::Tensor truth = quality::even_part(photo);
    if (truth.size() == 0) return;
    const fr::Tensor half = quality::resized(truth, 0.5, device);
    std::cout << std::fixed << std::setprecision(2) << "PSNR:   " << quality::psnr(upscale(half)[0], truth, device)
              << " dB by the network, " << quality::psnr(quality::resized(half, 2, device), truth, device)
              << " dB by bicubic, in restoring the photo from half its size\n";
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
    print_quality(upscale, photo, device);

    fr::save_image(argv[3], result);
    fr::save_image(argv[4], side_by_side(quality::resized(photo, 2, device), result));
    std::cout << "Result: " << argv[3] << "\nBicubic on the left, the network on the right: " << argv[4] << '\n';
} catch (const std::exception& error) {
    std::cerr << "upscale: " << error.what() << '\n';
    return 1;
}
