#pragma once

#include <vector>

#include "device/backend.hpp"
#include "ferrule/step_info.hpp"

namespace ferrule::device {

/// The sparse matrices that one run makes dense, and the size of their dense forms in all.
struct DenseForms {
    std::size_t count = 0;
    std::size_t bytes = 0;
};

/// What the compiler makes. The steps' bindings are, in order: the inputs, the outputs, one arena of `temporary_bytes`,
/// and `weights`.
struct Plan {
    std::vector<Step> steps;
    /// One for each step.
    std::vector<StepInfo> descriptions;
    std::vector<Shape> output_shapes;
    std::size_t temporary_bytes = 0;
    /// Already filled, in the queue's order. Other plans of the program may share them.
    std::vector<Binding> weights;
    std::size_t weight_bytes = 0;
    DenseForms dense_forms;
};

}  // namespace ferrule::device
