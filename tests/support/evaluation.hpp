#pragma once

#include <vector>

#include <gmock/gmock.h>

#include "ops/lowering.hpp"
#include "reference/evaluate.hpp"
#include "reference/lanes.hpp"

namespace ferrule::test {

inline HostArray array_of(const std::vector<double>& elements, const Shape& shape, DType dtype = f32) {
    return reference::from_lanes(elements, dtype, shape);
}

inline std::vector<HostArray> evaluate(const Graph& graph, const std::vector<HostArray>& inputs = {}) {
    return reference::evaluate(detail::GraphAccess::state(graph)->graph, inputs);
}

/// A fixture for comparing small computations on constants with numbers that were worked out without Ferrule.
class Evaluation : public testing::Test {
protected:
    Value of(const std::vector<double>& elements, const Shape& shape, DType dtype = f32) const {
        return ops::constant(graph, array_of(elements, shape, dtype));
    }
    Value row(const std::vector<double>& elements, DType dtype = f32) const {
        return of(elements, {std::ssize(elements)}, dtype);
    }

    HostArray result(const Value& value) {
        graph.output(std::to_string(graph.outputs().size()), value);
        return evaluate(graph).back();
    }
    std::vector<double> elements(const Value& value) { return reference::to_lanes<double>(result(value)); }

    Graph graph;
};

inline auto are(const std::vector<double>& wanted, double tolerance = 0) {
    return testing::Pointwise(testing::NanSensitiveDoubleNear(tolerance), wanted);
}

}  // namespace ferrule::test
