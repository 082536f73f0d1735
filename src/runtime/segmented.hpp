#pragma once

#include <functional>
#include <map>
#include <memory>

#include "compiler/segments.hpp"
#include "graph/names.hpp"
#include "runtime/program_state.hpp"
#include "runtime/recent.hpp"

namespace ferrule::runtime {

/// Is told of each segment just before it runs.
using SegmentObserver =
    std::function<void(const std::shared_ptr<ProgramState>& segment, std::span<const Tensor> inputs)>;

/// What the segments of one program have in common.
struct SegmentContext {
    std::shared_ptr<DeviceState> device;
    CompileOptions options;
    std::shared_ptr<SharedWeights> weights;
    std::shared_ptr<SharedArena> arena;
};

/// Runs a graph with decisions: static segments on the device, each with its own cache of plans, and between them the
/// host, which reads only the deciding operands. All else stays on the device. Any thread may use it.
class SegmentedGraph {
public:
    SegmentedGraph(ir::Graph graph, SegmentContext context);

    /// `names` holds the extents of the graph around this one. An output may be an input, or the same as another.
    std::vector<Tensor> run(std::span<const Tensor> inputs, ir::Substitution names,
                            const SegmentObserver& observer) const;

private:
    using Tensors = std::vector<Tensor>;
    using Pointer = std::shared_ptr<const SegmentedGraph>;

    /// What is known during one run.
    struct Frame {
        std::map<ir::ValueId, Tensor> tensors;
        ir::Substitution names;
        const SegmentObserver& observer;

        Tensors get(std::span<const ir::ValueId> values) const;
        void set(std::span<const ir::ValueId> values, const Tensors& results);
    };

    /// What an `ir::Deferred` was built for.
    struct Facts {
        std::vector<Shape> shapes;
        std::vector<std::vector<std::byte>> values;

        friend bool operator==(const Facts&, const Facts&) = default;
    };

    void run_segment(std::size_t round, Frame& frame) const;
    Tensors decide(const ir::Node& node, const Tensors& operands, Frame& frame) const;
    Tensors run_while(const ir::Node& node, const Tensors& operands, const Frame& frame) const;
    Tensors run_deferred(const ir::Node& node, const Tensors& operands, const Frame& frame) const;
    Tensor stack(const Tensors& elements, const ir::Type& type) const;

    ir::Graph graph_;
    SegmentContext context_;
    std::vector<compiler::Round> rounds_;
    /// For each round. Null if it has no segment.
    std::vector<std::shared_ptr<ProgramState>> segments_;
    std::map<const ir::Graph*, Pointer> regions_;
    std::map<const ir::Node*, std::unique_ptr<Recent<Facts, Pointer>>> built_;
};

}  // namespace ferrule::runtime
