#pragma once

#include <memory>
#include <span>
#include <vector>

#include "base/host_array.hpp"
#include "ferrule/device.hpp"
#include "ferrule/graph.hpp"
#include "ferrule/options.hpp"

namespace ferrule::runtime {
class LoadedPlan;
class ProgramState;
}  // namespace ferrule::runtime

namespace ferrule::test {

/// Compiles and runs a graph with every input, every output and the arena between guard bytes, and with the outputs and
/// the arena poisoned. A changed guard or input fails the current test; an element that was not written, or that read
/// poison, is NaN or has all bits set.
std::vector<HostArray> run_guarded(const Graph& graph, const Device& device, const CompileOptions& options,
                                   std::span<const HostArray> inputs);

/// How the inputs and outputs of a bounded plan lie in memory.
enum class Ports : std::uint8_t { in_room, packed };

/// The same for a plan for maximum extents. The room around each input is poison too.
class GuardedBoundedPlan {
public:
    GuardedBoundedPlan(const Graph& graph, const Device& device, const CompileOptions& options,
                       const std::vector<Shape>& maxima, Ports ports);

    std::vector<HostArray> run(const std::vector<HostArray>& inputs);
    /// For each output of the last run, the share of its bytes that are no longer poison.
    const std::vector<double>& shares_written() const { return shares_written_; }

private:
    std::shared_ptr<runtime::ProgramState> program_;
    std::shared_ptr<runtime::LoadedPlan> plan_;
    Ports ports_;
    std::vector<double> shares_written_;
};

}  // namespace ferrule::test
