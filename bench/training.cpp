// Times one training step: forward, backward and AdamW, in bf16 mixed precision where the device gains by it.

#include <algorithm>
#include <chrono>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <numeric>
#include <string>

#include <ferrule/ferrule.hpp>

namespace {

namespace fr = ferrule;
namespace nn = ferrule::nn;

/// For the relative error of all gradients. In bf16, rounding alone flips many of a deep network's ReLUs.
constexpr double tolerance = 0.5;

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

/// A network, and the shape of its batch.
struct Workload {
    nn::Module (*network)();
    fr::Shape shape;

    nn::Trainer trainer(const fr::Device& device, fr::DType dtype, const fr::CompileOptions& options) const {
        const nn::Module model = network();
        model.initialize(1);
        model.convert(dtype);
        const std::vector<fr::Port> batch{{"input", dtype, {shape.begin(), shape.end()}},
                                          {"target", fr::i64, {shape[0]}}};
        return {model, nn::cross_entropy_loss(), nn::adamw(1e-3), batch, device, {.compile = options}};
    }

    std::vector<fr::Tensor> batch(const fr::Device& device, fr::DType dtype, std::uint64_t seed) const {
        const nn::GradientPair pictures(fr::Tensor::zeros(dtype, shape));
        pictures.fill_normal(seed, 1);
        std::vector<std::int64_t> labels(shape[0]);
        for (std::int64_t i = 0; i < shape[0]; ++i) labels[i] = static_cast<std::int64_t>(i % 10 * seed % 10);
        return {pictures.values().clone(device), fr::Tensor::from(labels).clone(device)};
    }
};

/// A fixed multiple of all gradients of the first step, which is what Adam's running means then hold.
std::vector<double> first_gradients(const nn::Trainer& trainer, const std::vector<fr::Tensor>& batch) {
    trainer.state().reset();
    trainer.step(batch);
    std::vector<double> all;
    for (const std::string& name : trainer.state().names()) {
        if (name.starts_with("optimizer/mean/"))
            std::ranges::copy(trainer.state().get(name).to_doubles(), std::back_inserter(all));
    }
    return all;
}

double relative_error(const std::vector<double>& got, const std::vector<double>& want) {
    const auto squared_difference = [](double a, double b) { return (a - b) * (a - b); };
    return std::sqrt(std::inner_product(got.begin(), got.end(), want.begin(), 0.0, std::plus(), squared_difference) /
                     std::inner_product(want.begin(), want.end(), want.begin(), 0.0));
}

/// Compares a trainer's gradients with those in f64, of the same batch and of another. Those come from the best device,
/// because they can take more memory than Vulkan allocates in one piece.
std::pair<double, double> find_errors(const Workload& workload, const nn::Trainer& trainer, const fr::Device& device) {
    const std::vector<double> got = first_gradients(trainer, workload.batch(device, fr::f32, 1));
    const fr::Device best = fr::Device::open("auto");
    const nn::Trainer exact = workload.trainer(best, fr::f64, {.reproducible = true});
    const auto error_on = [&](std::uint64_t seed) {
        return relative_error(got, first_gradients(exact, workload.batch(best, fr::f64, seed)));
    };
    return {error_on(1), error_on(2)};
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
    const bool checks = std::erase(arguments, "--unchecked") == 0;
    if (arguments.empty() || (arguments[0] != "train-cnn" && arguments[0] != "train-resnet18")) {
        std::cerr << "Usage: bench_training train-cnn|train-resnet18 [DEVICE [BATCH [RUNS]]] [--steps] "
                     "[--reproducible] [--unchecked]\n";
        return 2;
    }
    const bool is_small = arguments[0] == "train-cnn";
    const fr::Device device = fr::Device::open(arguments.size() > 1 ? arguments[1] : "auto");
    const std::int64_t size = arguments.size() > 2 ? std::stoll(arguments[2]) : 128;
    const int runs = arguments.size() > 3 ? std::stoi(arguments[3]) : 60;
    const Workload workload =
        is_small ? Workload{small_cnn, {size, 1, 28, 28}} : Workload{resnet18, {size, 3, 224, 224}};

    const std::vector<fr::Tensor> batch = workload.batch(device, fr::f32, 1);
    // Each device trains as its peers do.
    const fr::Precision precision = device.id() == "cpu" ? fr::Precision::f32 : fr::Precision::bf16;
    const nn::Trainer trainer =
        workload.trainer(device, fr::f32, {.precision = precision, .reproducible = reproducible});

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
              << R"(, "first_loss": )" << first_loss << R"(, "last_loss": )" << last_loss;
    bool is_right = last_loss < first_loss;
    if (checks) {
        const auto [error, other_error] = find_errors(workload, trainer, device);
        std::cout << std::scientific << R"(, "error": )" << error << R"(, "other_batch_error": )" << other_error;
        is_right = is_right && error < tolerance && other_error > tolerance;
    }
    std::cout << "}\n";
    return is_right ? 0 : 1;
} catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    return 1;
}
