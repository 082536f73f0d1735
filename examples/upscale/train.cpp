// Trains the demo's upscaler: a small network learns to restore patches of photos from half their size.

#include <algorithm>
#include <array>
#include <chrono>
#include <iostream>
#include <random>
#include <string>

#include "quality.hpp"

namespace fr = ferrule;
namespace nn = ferrule::nn;

namespace {

/// The side of a patch before it is doubled.
constexpr std::int64_t patch = 32;
constexpr std::int64_t batch = 32;
constexpr std::int64_t most_steps_in_epoch = 5000;

/// Six convolutions find what each of a pixel's four new ones differs from it by.
nn::Module upscaler() {
    constexpr std::int64_t width = 24;
    std::vector<nn::Module> layers;
    for (const std::int64_t inputs : {std::int64_t{3}, width, width, width, width})
        layers.insert(layers.end(), {nn::Conv(inputs, width, {3, 3}, {.padding = 1}), nn::PRelu(width)});
    layers.push_back(nn::Conv(width, 12, {3, 3}, {.padding = 1}));
    const nn::Sequential detail(layers);
    return {{{"detail", detail}}, [=](nn::Pass& pass, const fr::Value& photo) {
                return depth_to_space(detail(pass, photo - 0.5) + repeat(photo, {1, 4, 1, 1}), 2);
            }};
}

/// The bytes of one picture: first halved by each of several filters, and last whole.
using Versions = std::vector<fr::Tensor>;

/// Real photos come from many lenses and filters. A network that knew only one would ring or blur on the others.
Versions make_versions(const fr::Tensor& picture, const fr::Device& device) {
    fr::ResizeOptions sharp = quality::bicubic;
    sharp.cubic_coefficient = -0.9;
    const fr::ResizeOptions box{.interpolation = fr::Interpolation::linear};
    fr::Graph graph;
    const fr::Value whole = graph.input("picture", fr::f32, {1, 3, "height", "width"});
    const auto add = [&](const char* name, const fr::Value& x) {
        graph.output(name, cast(quality::levels(x), fr::u8));
    };
    add("bicubic", rescale(whole, {0.5, 0.5}, quality::bicubic));
    add("sharp", rescale(whole, {0.5, 0.5}, sharp));
    add("box", rescale(whole, {0.5, 0.5}, box));
    add("whole", whole);
    return fr::compile(graph, device)(quality::even_part(picture));
}

/// Each photo at several sizes. None is its own, at which a camera's noise and JPEG's blocks would count as detail.
std::vector<Versions> load_pictures(std::span<char*> paths) {
    const fr::Device cpu = fr::Device::open("cpu");
    std::vector<Versions> pictures;
    for (const char* path : paths) {
        const fr::Tensor photo = fr::load_image(path);
        const std::int64_t side = std::min(photo.shape()[2], photo.shape()[3]);
        if (side < 4 * patch) throw std::invalid_argument(std::string(path) + " has a side of under 128 pixels");
        for (const std::int64_t divisor : {2, 3, 4, 6, 8}) {
            if (side / divisor < 2 * patch) break;
            pictures.push_back(make_versions(quality::resized(photo, 1.0 / static_cast<double>(divisor), cpu), cpu));
        }
    }
    return pictures;
}

/// Patch number `sample`, at a `scale` of 1 or 2: from a random place, turned, mirrored and with its colours exchanged.
fr::Tensor cut_patch(const std::vector<Versions>& pictures, std::int64_t sample, std::int64_t scale) {
    // Neighbouring seeds would start this generator alike.
    std::minstd_rand engine(std::hash<std::string>()(std::to_string(sample)));
    const auto below = [&](std::int64_t count) { return static_cast<std::int64_t>(engine()) % count; };
    const Versions& versions = pictures[below(std::ssize(pictures))];
    const fr::Tensor& half = versions[below(std::ssize(versions) - 1)];
    const fr::Tensor& picture = scale == 1 ? half : versions.back();
    const std::int64_t side = scale * patch;
    const std::int64_t top = scale * below(half.shape()[2] - patch + 1);
    const std::int64_t left = scale * below(half.shape()[3] - patch + 1);

    std::int64_t corner = (top * picture.strides()[2]) + left;
    std::array<std::int64_t, 2> steps{picture.strides()[2], 1};
    if (below(2) == 1) std::swap(steps[0], steps[1]);
    for (std::int64_t& step : steps) {
        if (below(2) == 0) continue;
        corner += (side - 1) * step;
        step = -step;
    }
    const std::int64_t first_colour = below(3);
    const fr::Access<const std::uint8_t> access = picture.read<std::uint8_t>();
    std::vector<std::uint8_t> pixels(3 * side * side);
    std::uint8_t* next = pixels.data();
    for (std::int64_t colour = 0; colour < 3; ++colour) {
        const std::uint8_t* const plane = &access.span()[corner + ((first_colour + colour) % 3 * picture.strides()[1])];
        for (std::int64_t y = 0; y < side; ++y) {
            for (std::int64_t x = 0; x < side; ++x) *next++ = plane[(y * steps[0]) + (x * steps[1])];
        }
    }
    return fr::Tensor::from(std::move(pixels), {3, side, side});
}

fr::Value from_bytes(const fr::Value& bytes) {
    return cast(bytes, fr::f32) / 255;
}

}  // namespace

int main(int argc, char** argv) try {
    if (argc < 5) {
        std::cerr << "Usage: train_upscaler OUTPUT.onnx DEVICE STEPS PHOTO...\n";
        return 2;
    }
    const fr::Device device = fr::Device::open(argv[2]);
    const std::int64_t steps = std::max(std::stoll(argv[3]), 1LL);
    const std::vector<Versions> pictures = load_pictures(std::span(argv, argc).subspan(4));

    const std::int64_t epochs = (steps + most_steps_in_epoch - 1) / most_steps_in_epoch;
    const auto patches = [&](std::int64_t scale) {
        return nn::Column(steps / epochs * batch, fr::u8, {3, scale * patch, scale * patch},
                          [&pictures, scale](std::int64_t sample) { return cut_patch(pictures, sample, scale); });
    };
    const nn::Dataset data(patches(1), patches(2));

    const nn::Module network = upscaler();
    const nn::Loss loss{
        [](const fr::Value& restored, const fr::Value& bytes) { return mean(abs(restored - from_bytes(bytes))); }};
    const nn::Trainer trainer(nn::Sequential{from_bytes, network}, loss, nn::adam(2e-3), data.ports(), device,
                              {.schedule = nn::warm_up((steps / 50) + 1, nn::cosine_schedule(steps)),
                               .compile = {.precision = fr::Precision::f16}});

    const auto report = [start = std::chrono::steady_clock::now()](const nn::Progress& progress) {
        if (progress.done < progress.batches) return;
        const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
        std::cout << "epoch " << progress.epoch + 1 << ", after " << time.count() << " s: off by "
                  << 255 * progress.metrics.training.loss << " of 255 levels" << std::endl;
    };
    trainer.fit(data, {.epochs = epochs, .batch_size = batch, .on_progress = report});
    fr::save_onnx(argv[1], network.graph({{"photo", fr::f32, {1, 3, "height", "width"}}}, {"large"}));
} catch (const std::exception& error) {
    std::cerr << "train_upscaler: " << error.what() << '\n';
    return 1;
}
