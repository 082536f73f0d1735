#pragma once

#include <optional>
#include <string>

#include "ferrule/program.hpp"

namespace ferrule {

/// Where a device's results part from those of the CPU in f32.
struct Departure {
    /// The first node whose results are off. `CompileOptions::f32_nodes` takes this name.
    std::string node;
    /// ‖got − want‖₂ / ‖want‖₂ of the worst value there. It is infinite where one is finite and the other is not.
    double error = 0;
};

/// Nothing if every output is within `tolerance`, as such an error, of the CPU's in f32. Otherwise it searches by
/// halves, and so compiles and runs the start of the graph a few dozen times. Blocks. Throws as `compile` and a call
/// do, and Unsupported for a graph with state.
FERRULE_API std::optional<Departure> find_departure(const Graph& graph, TensorList inputs, const Device& device,
                                                    const CompileOptions& options = {}, double tolerance = 1e-2);

}  // namespace ferrule
