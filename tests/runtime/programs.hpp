#pragma once

#include <numeric>

#include "ferrule/ops.hpp"
#include "ferrule/program.hpp"
#include "support/devices.hpp"
#include "support/errors.hpp"

namespace ferrule::test {

/// 0, 1, 2, ... in row-major order.
inline Tensor counting(const Shape& shape) {
    std::vector<float> values(element_count(shape));
    std::iota(values.begin(), values.end(), 0.0F);
    return Tensor::from(std::move(values), shape);
}

/// A program that doubles its input "x".
inline Program doubler(const Device& device, const Extents& shape = {"n"}, DType dtype = f32) {
    Graph graph;
    graph.output("y", graph.input("x", dtype, shape) * 2);
    return compile(graph, device);
}

inline std::vector<double> times(double factor, const Tensor& tensor) {
    std::vector<double> values = tensor.to_doubles();
    for (double& value : values) value *= factor;
    return values;
}

}  // namespace ferrule::test
