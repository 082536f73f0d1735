// |a| + b, from the graph to reading the result. Usage: abs_add [DEVICE]

#include <iostream>

#include <ferrule/ferrule.hpp>

namespace fr = ferrule;

int main(int argc, char** argv) try {
    fr::Graph graph;
    const fr::Value a = graph.input("a", fr::f32, {2, 3});
    const fr::Value b = graph.input("b", fr::f32, {3});
    graph.output("sum", fr::abs(a) + b);

    const fr::Device device = fr::Device::open(argc > 1 ? argv[1] : "auto");
    const fr::Program program = fr::compile(graph, device);

    const fr::Tensor left = fr::Tensor::from(std::vector<float>{1, -2, 3, -4, 5, -6}, {2, 3});
    const fr::Tensor right = fr::Tensor::from(std::vector<float>{10, 20, 30});
    const fr::Tensor sum = program(left, right)[0];  // uploads both, and launches one kernel

    const fr::Access<const float> result = sum.read<float>();  // waits, and downloads
    for (const float value : result.span()) std::cout << value << '\n';
} catch (const fr::Error& error) {
    std::cerr << "abs_add: " << error.what() << '\n';
    return 1;
}
