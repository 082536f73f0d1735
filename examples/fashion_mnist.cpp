// Trains a small convolutional network on Fashion-MNIST, by Han Xiao, Kashif Rasul and Roland Vollgraf.
// Debian's package dataset-fashion-mnist puts the four files in /usr/share/datasets/fashion-mnist.

#include <filesystem>
#include <iostream>
#include <string>

#include <ferrule/ferrule.hpp>

namespace fr = ferrule;
namespace nn = ferrule::nn;

int main(int argc, char** argv) try {
    if (argc < 2) {
        std::cerr << "Usage: fashion_mnist FOLDER [DEVICE [EPOCHS [OUTPUT.onnx]]]\n";
        return 2;
    }
    const auto load = [folder = std::filesystem::path(argv[1])](const std::string& part) {
        return nn::Dataset(nn::load_idx(folder / (part + "-images-idx3-ubyte.gz")).reshape({-1, 1, 28, 28}),
                           nn::load_idx(folder / (part + "-labels-idx1-ubyte.gz")));
    };
    const nn::Dataset data = load("train");
    const fr::Device device = fr::Device::open(argc > 2 ? argv[2] : "auto");
    const std::int64_t epochs = argc > 3 ? std::stoll(argv[3]) : 5;
    const std::int64_t batch = 128;

    const nn::Sequential model{
        [](const fr::Value& pixels) { return fr::cast(pixels, fr::f32) / 255; },
        nn::Conv(1, 32, {3, 3}, {.padding = 1}),
        fr::relu,
        nn::MaxPool({.window = {2, 2}}),
        nn::Conv(32, 64, {3, 3}, {.padding = 1}),
        fr::relu,
        nn::MaxPool({.window = {2, 2}}),
        nn::Flatten(),
        nn::Linear(3136, 128),
        fr::relu,
        nn::Linear(128, 10),
    };
    const nn::Trainer trainer(
        model, nn::cross_entropy_loss(), nn::adamw(3e-3), data.ports(), device,
        {.schedule = nn::linear_schedule(epochs * data.size() / batch), .compile = {.precision = fr::Precision::bf16}});

    const auto report = [](const nn::Progress& progress) {
        if (!progress.metrics.validation) return;
        std::cout << "epoch " << progress.epoch + 1 << ": loss " << progress.metrics.training.loss << ", test accuracy "
                  << 100 * progress.metrics.validation->accuracy.value_or(0) << "%\n"
                  << std::flush;
    };
    trainer.fit(data, {.epochs = epochs, .batch_size = batch, .validation = load("t10k"), .on_progress = report});
    if (argc > 4) fr::save_onnx(argv[4], model.graph({data.ports()[0]}));
    return 0;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
