// Cuts a model's plan into slices, and measures each one's share of the whole, as an application would run them.

#include <algorithm>
#include <chrono>
#include <iostream>

#include <ferrule/ferrule.hpp>

#if HAS_CUDA
#include <cuda_runtime_api.h>
#include <ferrule/cuda.hpp>
#endif
#if HAS_VULKAN
#include "renderer/headless.hpp"
#endif

namespace fr = ferrule;

namespace {

/// So many runs go into one submission that its own cost does not count.
constexpr int runs = 20;

struct Application {
    fr::Device device;
    std::function<fr::Memory(std::size_t bytes)> allocate;
    /// Runs a slice `runs` times, and waits.
    std::function<void(fr::Bindings&, const fr::Slice&)> run;
};

double milliseconds(const Application& application, fr::Bindings& bindings, const fr::Slice& slice) {
    std::vector<double> times;
    while (times.size() < 9) {
        const auto start = std::chrono::steady_clock::now();
        application.run(bindings, slice);
        times.push_back(std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count() /
                        runs);
    }
    std::ranges::sort(times);
    return times[times.size() / 2];
}

[[maybe_unused]] void measure(const Application& application, const std::vector<std::string>& arguments) {
    const fr::Program program =
        fr::compile(fr::load_onnx(arguments[2]), application.device, {.precision = fr::Precision::f16});
    const fr::Port& input = program.inputs().at(0);
    const fr::Plan plan = program.plan(
        {{input.name, {1, input.shape.at(1).evaluate({}), std::stoi(arguments[3]), std::stoi(arguments[4])}}});
    const fr::Requirements needs = plan.requirements();
    fr::Resources resources{{application.allocate(needs.inputs[0].bytes)}};
    for (const fr::TensorRequirements& output : needs.outputs)
        resources.outputs.push_back(application.allocate(output.bytes));
    fr::Bindings bindings = plan.bind(resources);

    const double whole = milliseconds(application, bindings, {});
    std::cout.precision(3);
    std::cout << application.device.info().detail << '\n' << plan.steps().size() << " steps take " << whole << " ms\n";
    for (const fr::Slice& slice : plan.slices(std::stoi(arguments[5]))) {
        const double time = milliseconds(application, bindings, slice);
        std::cout << "from step " << slice.begin << ": stated " << slice.milliseconds << " ms, measured " << time
                  << " ms, " << 100 * time / whole << "%\n";
    }
}

#if HAS_CUDA
void measure_on_cuda(const std::vector<std::string>& arguments) {
    const auto check = [](cudaError_t result) {
        if (result != cudaSuccess) throw std::runtime_error(cudaGetErrorString(result));
    };
    const auto allocate = [&](std::size_t bytes) {
        void* data = nullptr;
        check(cudaMalloc(&data, bytes));
        check(cudaMemset(data, 0, bytes));
        return fr::cuda::range(data, bytes);
    };
    const auto run = [&](fr::Bindings& bindings, const fr::Slice& slice) {
        for (int i = 0; i < runs; ++i) fr::cuda::enqueue(nullptr, bindings, slice);
        check(cudaDeviceSynchronize());
    };
    check(cudaSetDevice(0));
    measure({fr::cuda::adopt(), allocate, run}, arguments);
}
#endif

#if HAS_VULKAN
void measure_on_vulkan(const std::vector<std::string>& arguments) {
    headless::Gpu gpu;
    const headless::Commands commands = gpu.commands();
    const auto allocate = [&](std::size_t bytes) { return fr::vulkan::range(gpu.buffer(bytes).handle, 0, bytes); };
    const auto run = [&](fr::Bindings& bindings, const fr::Slice& slice) {
        gpu.submit(commands, [&](VkCommandBuffer handle) {
            for (int i = 0; i < runs; ++i) fr::vulkan::record(handle, bindings, slice);
        });
        gpu.wait(commands);
    };
    measure({fr::vulkan::adopt(gpu.lend()), allocate, run}, arguments);
}
#endif

}  // namespace

int main(int argc, char** argv) try {
    const std::vector<std::string> arguments(argv, argv + argc);
    std::map<std::string, void (*)(const std::vector<std::string>&)> back_ends;
#if HAS_CUDA
    back_ends["cuda"] = measure_on_cuda;
#endif
#if HAS_VULKAN
    back_ends["vulkan"] = measure_on_vulkan;
#endif
    if (argc != 6 || !back_ends.contains(arguments[1])) {
        std::cerr << "Usage: bench_slices vulkan|cuda MODEL HEIGHT WIDTH COUNT, with a back end of this build\n";
        return 2;
    }
    back_ends[arguments[1]](arguments);
} catch (const std::exception& error) {
    std::cerr << "bench_slices: " << error.what() << '\n';
    return 1;
}
