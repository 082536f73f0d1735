#pragma once

#include <optional>
#include <random>
#include <vector>

#include "ferrule/ferrule.hpp"
#include "support/devices.hpp"
#include "support/evaluation.hpp"
#include "support/guarded_run.hpp"

namespace ferrule::test {

/// Whole numbers in [low, high], so that sums are exact in any order.
inline HostArray random_whole(const Shape& shape, int low, int high, DType dtype = f32) {
    std::mt19937 random(static_cast<unsigned>(element_count(shape) + high));
    std::vector<double> elements(element_count(shape));
    for (double& element : elements) element = std::uniform_int_distribution(low, high)(random);
    return array_of(elements, shape, dtype);
}

/// Builds one graph, whose inputs are given with their contents, and runs it on a device.
class GraphOnDevice : public DeviceTest {
protected:
    using Elements = std::vector<double>;

    Value input(const HostArray& array, const std::optional<Extents>& shape = std::nullopt) {
        arrays_.push_back(array);
        return graph.input(std::to_string(arrays_.size()), array.dtype(),
                           shape.value_or(ir::to_extents(array.shape())));
    }
    Value input(const Elements& elements, DType dtype = f32) {
        return input(array_of(elements, {std::ssize(elements)}, dtype));
    }

    /// Makes these the outputs, expects the device to agree exactly with the reference, and gives their elements.
    std::vector<Elements> run(const std::vector<Value>& outputs) {
        for (const Value& value : outputs) graph.output("y" + std::to_string(graph.outputs().size()), value);
        const std::vector<HostArray> results = run_guarded(graph, device(), {.reproducible = true}, arrays_);
        const std::vector<HostArray> wanted = evaluate(graph, arrays_);
        std::vector<Elements> elements;
        for (std::size_t i = 0; i < results.size(); ++i) {
            elements.push_back(reference::to_lanes<double>(results[i]));
            EXPECT_EQ(results[i].shape(), wanted[i].shape());
            EXPECT_THAT(elements[i], are(reference::to_lanes<double>(wanted[i]))) << "output " << i;
        }
        return elements;
    }

    /// For a graph without named extents.
    std::size_t count_steps() { return compile(graph, device()).plan().steps().size(); }

    Graph graph;

private:
    std::vector<HostArray> arrays_;
};

}  // namespace ferrule::test
