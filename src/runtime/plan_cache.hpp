#pragma once

#include <list>
#include <mutex>

#include "compiler/compile.hpp"
#include "graph/bounds.hpp"
#include "runtime/device_state.hpp"

namespace ferrule::runtime {

using Layouts = std::vector<compiler::InputLayout>;

/// A plan with the input layouts that it is for, ready to launch. For a bounded plan those are the largest.
class LoadedPlan {
public:
    LoadedPlan(Layouts inputs, device::Plan plan, std::shared_ptr<DeviceState> device,
               std::shared_ptr<const ir::ExtentTable> extents = nullptr, compiler::PortStrides strides = {})
        : device_(std::move(device)),
          inputs_(std::move(inputs)),
          extents_(std::move(extents)),
          strides_(std::move(strides)),
          data_(std::move(plan)),
          replay_(device_->backend().record(data_.steps)) {}

    const Layouts& inputs() const { return inputs_; }
    /// Null unless the plan is bounded. The table's entries are then one more binding, after the inputs.
    const ir::ExtentTable* extents() const { return extents_.get(); }
    /// If there are any, only the application's own memory can be bound to the plan.
    const compiler::PortStrides& strides() const { return strides_; }
    const device::Plan& data() const { return data_; }
    device::Replay& replay() const { return *replay_; }

private:
    /// Executables may refer to the back end and its providers until they are destroyed.
    std::shared_ptr<DeviceState> device_;
    Layouts inputs_;
    std::shared_ptr<const ir::ExtentTable> extents_;
    compiler::PortStrides strides_;
    device::Plan data_;
    std::unique_ptr<device::Replay> replay_;
};

/// The inputs of one call, and what follows from them. One that is used again allocates nothing.
struct CallShapes {
    Layouts layouts;
    /// These are set only if the call's plan is bounded.
    std::vector<Shape> shapes;
    ir::CallExtents extents;
};

/// The packed weights of one program, which all plans of all its segments share.
struct SharedWeights {
    /// Held while any of them compiles.
    std::mutex compiling;
    compiler::WeightCache cache;
};

/// Compiles the plans of one graph, and keeps the most recent. Any thread may use it, and a call whose plan is cached
/// does not wait for another's compile.
class PlanCache {
public:
    /// It refers to the graph and the options.
    PlanCache(const ir::Graph& graph, const CompileOptions& options, std::shared_ptr<DeviceState> device,
              std::shared_ptr<SharedWeights> weights)
        : graph_(graph), options_(options), device_(std::move(device)), weights_(std::move(weights)) {}

    const std::shared_ptr<SharedWeights>& weights() const { return weights_; }

    /// A plan for just these layouts.
    std::shared_ptr<LoadedPlan> exact(const Layouts& layouts);
    /// A bounded plan for dense inputs of up to these shapes, whose inputs and outputs always have the largest's
    /// strides. Throws Unsupported, naming the node, if the graph cannot be bounded.
    std::shared_ptr<LoadedPlan> up_to(const Layouts& maxima);
    /// The same with dense inputs and outputs, which `for_call` then uses.
    std::shared_ptr<LoadedPlan> reserve(const Layouts& maxima);
    /// Like `exact`, or `up_to` if it is bounded, with other strides for some inputs and outputs. It is not cached.
    std::shared_ptr<LoadedPlan> with_strides(const Layouts& layouts, bool is_bounded,
                                             const compiler::PortStrides& strides);
    /// Some plan that runs on tensors with the call's layouts, and gives dense outputs. It is exact while few shapes
    /// have been seen, and bounded once they keep changing.
    std::shared_ptr<LoadedPlan> for_call(CallShapes& call);

private:
    /// The most recently used first.
    using Plans = std::list<std::shared_ptr<LoadedPlan>>;

    template <class Fits>
    std::shared_ptr<LoadedPlan> find(Plans& plans, const Fits& fits);
    template <class Fits>
    std::shared_ptr<LoadedPlan> find_smallest(Plans& plans, const Fits& fits);
    std::shared_ptr<LoadedPlan> find_for_call(CallShapes& call);
    std::shared_ptr<LoadedPlan> keep(Plans& plans, std::size_t limit, std::shared_ptr<LoadedPlan> plan);

    compiler::Target target(bool hasty);
    std::shared_ptr<LoadedPlan> compile_exact(const Layouts& layouts, bool hasty);
    std::shared_ptr<LoadedPlan> compile_bounded(const ir::Graph& flat, const ir::ExtentRanges& ranges, Layouts layouts,
                                                const compiler::Target& target);
    std::shared_ptr<LoadedPlan> compile_up_to(const Layouts& maxima, const compiler::Target& target);
    std::shared_ptr<LoadedPlan> for_maxima(Plans& plans, const Layouts& maxima, bool packs_ports);
    std::shared_ptr<LoadedPlan> try_bucket(const Layouts& layouts, const ExtentValues& values);

    const ir::Graph& graph_;
    const CompileOptions& options_;
    std::shared_ptr<DeviceState> device_;

    /// Its mutex also guards what follows.
    std::shared_ptr<SharedWeights> weights_;
    compiler::Precedents precedents_;
    /// The named extents of the first few calls, which get exact plans.
    std::vector<ExtentValues> early_calls_;
    /// The named extents that have been the same in every call, and the greatest value of each.
    ExtentValues steady_;
    ExtentValues largest_;
    bool can_bound_ = true;

    std::mutex listing_;
    Plans exact_;
    Plans maxima_;
    Plans reserved_;
    Plans buckets_;
};

}  // namespace ferrule::runtime
