#pragma once

#include <span>
#include <vector>

#include "base/host_array.hpp"
#include "ferrule/device.hpp"
#include "ferrule/graph.hpp"
#include "ferrule/options.hpp"

namespace ferrule::test {

/// Compiles and runs a graph with every input, every output and the arena between guard bytes, and with the outputs and
/// the arena poisoned. A changed guard or input fails the current test; an element that was not written, or that read
/// poison, is NaN or has all bits set.
std::vector<HostArray> run_guarded(const Graph& graph, const Device& device, const CompileOptions& options,
                                   std::span<const HostArray> inputs);

}  // namespace ferrule::test
