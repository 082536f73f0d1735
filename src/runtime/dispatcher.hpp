#pragma once

#include "runtime/segmented.hpp"

namespace ferrule::runtime {

/// Sends each call of a program either to one static plan of the whole graph, or through its segments. Which of the
/// two can depend on the shapes, since they may settle the graph's decisions.
class Dispatcher {
public:
    Dispatcher(const Graph& graph, std::shared_ptr<ProgramState> whole, CompileOptions options);

    /// As `ProgramState::call`.
    Event call(std::span<const Tensor> inputs, std::span<Output> outputs);

    /// Null if the graph is one static plan for inputs of these shapes.
    std::shared_ptr<const SegmentedGraph> segments_for(const std::vector<Shape>& shapes);
    std::shared_ptr<const SegmentedGraph> segments_for(std::span<const Tensor> inputs);

private:
    using Segments = std::shared_ptr<const SegmentedGraph>;

    std::pair<std::vector<Shape>, Segments> settle(std::vector<Shape> shapes) const;
    Event deliver(const std::vector<Tensor>& results, std::span<const Tensor> inputs, std::span<Output> outputs) const;

    std::shared_ptr<ProgramState> whole_;
    SegmentContext context_;
    Launcher launcher_;
    /// For all shapes, if none can settle a decision.
    Segments segments_;
    /// Kept if some can.
    std::optional<ir::Graph> unsettled_;
    Recent<std::vector<Shape>, Segments> by_shapes_;
};

}  // namespace ferrule::runtime
