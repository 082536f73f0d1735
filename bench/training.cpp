// Times one training step: forward, backward and AdamW, in bf16 mixed precision where the device gains by it.

#include <algorithm>
#include <chrono>
#include <iomanip>
#include <iostream>
#include <string>

#include <ferrule/ferrule.hpp>

namespace {

namespace fr = ferrule;
namespace nn = ferrule::nn;

nn::Module small_cnn() {
    const nn::MaxPool pool({.window = {2, 2}});
    return nn::Sequential{nn::Conv(1, 32, {3, 3}, {.padding = 1}),
                          fr::relu,
                          pool,
                          nn::Conv(32, 64, {3, 3}, {.padding = 1}),
                          fr::relu,
                          pool,
                          nn::Flatten(),
                          nn::Linear(3136, 128),
                          fr::relu,
                          nn::Linear(128, 10)};
}

nn::Module normalised_conv(std::int64_t inputs, std::int64_t outputs, std::int64_t side, std::int64_t stride) {
    return nn::Sequential{
        nn::Conv(inputs, outputs, {side, side}, {.strides = {stride}, .padding = side / 2, .bias = false}),
        nn::BatchNorm(outputs)};
}

nn::Module residual_block(std::int64_t inputs, std::int64_t outputs) {
    const std::int64_t stride = outputs / inputs;
    const nn::Sequential body{normalised_conv(inputs, outputs, 3, stride), fr::relu,
                              normalised_conv(outputs, outputs, 3, 1)};
    const nn::Module shortcut =
        stride > 1 ? normalised_conv(inputs, outputs, 1, stride) : nn::Sequential(std::vector<nn::Module>());
    return {{{"body", body}, {"shortcut", shortcut}}, [=](nn::Pass& pass, const fr::Value& x) {
                const fr::Value skipped = shortcut(pass, x);
                return relu(body(pass, x) + skipped);
            }};
}

nn::Module resnet18() {
    std::vector<nn::Module> layers{normalised_conv(3, 64, 7, 2), fr::relu,
                                   nn::MaxPool({.window = {3, 3}, .strides = {2}, .padding = 1})};
    for (std::int64_t width = 64; width <= 512; width *= 2)
        layers.insert(layers.end(),
                      {residual_block(std::max<std::int64_t>(width / 2, 64), width), residual_block(width, width)});
    layers.insert(layers.end(), {nn::GlobalAveragePool(), nn::Linear(512, 1000)});
    return nn::Sequential(layers);
}

std::vector<fr::Tensor> random_batch(const fr::Shape& shape, const fr::Device& device) {
    const nn::GradientPair pictures(fr::Tensor::zeros(fr::f32, shape));
    pictures.fill_normal(1, 1);
    std::vector<std::int64_t> labels(shape[0]);
    for (std::int64_t i = 0; i < shape[0]; ++i) labels[i] = i % 10;
    return {pictures.values().clone(device), fr::Tensor::from(labels).clone(device)};
}

void list_steps(const fr::Plan& plan, const std::vector<fr::Tensor>& inputs) {
    const std::vector<double> times = plan.time_steps(inputs, 5);
    std::size_t i = 0;
    for (const fr::StepInfo& step : plan.steps())
        std::cout << std::setw(9) << times[i++] << " ms  " << step.provider << ' ' << step.variant << ": "
                  << step.summary << '\n';
}

}  // namespace

int main(int argc, char** argv) try {
    std::vector<std::string> arguments(argv + 1, argv + argc);
    const bool lists_steps = std::erase(arguments, "--steps") > 0;
    const bool reproducible = std::erase(arguments, "--reproducible") > 0;
    if (arguments.empty() || (arguments[0] != "train-cnn" && arguments[0] != "train-resnet18")) {
        std::cerr
            << "usage: bench_training train-cnn|train-resnet18 [DEVICE [BATCH [RUNS]]] [--steps] [--reproducible]\n";
        return 2;
    }
    const bool is_small = arguments[0] == "train-cnn";
    const fr::Device device = fr::Device::open(arguments.size() > 1 ? arguments[1] : "auto");
    const std::int64_t size = arguments.size() > 2 ? std::stoll(arguments[2]) : 128;
    const int runs = arguments.size() > 3 ? std::stoi(arguments[3]) : 60;
    const fr::Shape shape = is_small ? fr::Shape{size, 1, 28, 28} : fr::Shape{size, 3, 224, 224};

    const std::vector<fr::Tensor> batch = random_batch(shape, device);
    const nn::Trainer trainer(is_small ? small_cnn() : resnet18(), nn::cross_entropy_loss(), nn::adamw(1e-3),
                              {{"input", fr::f32, {shape.begin(), shape.end()}}, {"target", fr::i64, {size}}}, device,
                              {.compile = {.precision = fr::Precision::bf16, .reproducible = reproducible}});

    // Real steps come first: their loss shows that the timed plan learns.
    const double first_loss = trainer.step(batch).to_doubles()[0];
    const auto start = std::chrono::steady_clock::now();
    for (int i = 1; i < runs; ++i) trainer.step(batch);
    const double last_loss = trainer.step(batch).to_doubles()[0];
    const std::chrono::duration<double, std::milli> wall = std::chrono::steady_clock::now() - start;

    std::vector<fr::Tensor> inputs = batch;
    for (const fr::Port& port : trainer.program().states()) inputs.push_back(trainer.state().get(port.name));
    const fr::Plan plan = trainer.program().plan();
    std::vector<double> times = plan.time(inputs, runs);
    std::ranges::sort(times);
    std::cout << std::fixed << std::setprecision(4);
    if (lists_steps) list_steps(plan, inputs);
    std::cout << R"({"median_ms": )" << times[times.size() / 2] << R"(, "wall_ms": )" << wall.count() / runs
              << R"(, "kernels": )" << plan.kernel_count() << R"(, "temporary_bytes": )" << plan.temporary_bytes()
              << R"(, "first_loss": )" << first_loss << R"(, "last_loss": )" << last_loss << "}\n";
    return last_loss < first_loss ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
