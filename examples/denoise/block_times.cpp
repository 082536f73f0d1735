// Times each call of a streaming network on one thread, for bench/blocks.py. Its first input gets one block after
// another, and each further input is the output at the same position, from the call before.

#include <algorithm>
#include <chrono>
#include <iostream>
#include <stdexcept>
#include <vector>

#include <ferrule/ferrule.hpp>

namespace fr = ferrule;

int main(int argc, char** argv) try {
    if (argc != 5) {
        std::cerr << "Usage: block_times MODEL BLOCKS.npy MILLISECONDS.npy RESULTS.npy\n";
        return 2;
    }
    fr::Graph graph = fr::load_onnx(argv[1]);
    const std::vector<fr::Port> inputs = graph.inputs();
    const std::vector<fr::Port> outputs = graph.outputs();
    if (inputs.size() != outputs.size()) throw std::runtime_error("the model must give one output for each input");
    for (std::size_t i = 1; i < inputs.size(); ++i) graph.carry(inputs[i].name, outputs[i].name);

    const fr::Plan plan = fr::compile(graph, fr::cpu::open_real_time()).plan();
    const fr::Requirements needs = plan.requirements();
    const std::int64_t in_count = fr::element_count(needs.inputs[0].shape);
    const std::int64_t out_count = fr::element_count(needs.outputs[0].shape);
    std::vector<float> in(needs.inputs[0].bytes / sizeof(float));
    std::vector<float> out(needs.outputs[0].bytes / sizeof(float));
    fr::Bindings bindings = plan.bind({{fr::cpu::range(in)}, {fr::cpu::range(out)}});

    const auto blocks = fr::load_tensor(argv[2], fr::f32).reshape({-1, in_count}).read<float>();
    std::vector<double> times;
    std::vector<float> results;
    for (std::span rest = blocks.span(); !rest.empty(); rest = rest.subspan(in_count)) {
        std::ranges::copy(rest.first(in_count), in.begin());
        const auto start = std::chrono::steady_clock::now();
        fr::cpu::run(bindings);
        const std::chrono::duration<double, std::milli> time = std::chrono::steady_clock::now() - start;
        times.push_back(time.count());
        results.insert(results.end(), out.begin(), out.begin() + out_count);
    }
    fr::save_tensor(argv[3], fr::Tensor::from(std::move(times)));
    fr::save_tensor(argv[4], fr::Tensor::from(std::move(results)));
} catch (const std::exception& error) {
    std::cerr << "block_times: " << error.what() << '\n';
    return 1;
}
