#pragma once

#include <concepts>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ferrule/device.hpp"
#include "ferrule/graph.hpp"
#include "ferrule/options.hpp"
#include "ferrule/plan.hpp"
#include "ferrule/state.hpp"
#include "ferrule/tensor.hpp"

namespace ferrule {

namespace runtime {
class Dispatcher;
class Signature;
}  // namespace runtime

/// A static part of a call, between two points at which the host reads a value and decides how to go on.
struct Segment {
    Plan plan;
    /// What it ran on first, for `Plan::time`.
    std::vector<Tensor> inputs;
    /// More than 1 in a loop.
    std::size_t runs = 1;
};

/// A graph bound to a device. It is immutable, and any number of threads may call it at once.
class FERRULE_API Program {
public:
    /// What a call takes and gives, which leaves out state.
    const std::vector<Port>& inputs() const;
    const std::vector<Port>& outputs() const;
    /// State and parameters.
    const std::vector<Port>& states() const;
    Device device() const;

    /// Runs the program on inputs in the graph's order, and gives new tensors in the order of its outputs.
    /// A call that no cached plan serves compiles one and blocks; once shapes keep changing, each plan serves many, as
    /// docs/shapes.md explains. Otherwise a call returns before the work ends, unless it is far ahead of the device, or
    /// is so small that the CPU does it sooner than it could hand it over.
    /// Throws InvalidArgument, naming the input, if one does not fit.
    std::vector<Tensor> operator()(TensorList inputs) const;
    template <std::same_as<Tensor>... Tensors>
    std::vector<Tensor> operator()(const Tensors&... inputs) const {
        return (*this)(TensorList{inputs...});
    }
    /// The same for a graph with state or parameters. It reads them from `state`, and updates them there unless it
    /// throws.
    std::vector<Tensor> operator()(const State& state, TensorList inputs) const;
    template <std::same_as<Tensor>... Tensors>
    std::vector<Tensor> operator()(const State& state, const Tensors&... inputs) const {
        return (*this)(state, TensorList{inputs...});
    }

    /// Like a call, but writes into existing tensors, and says when it ends. They must be contiguous, have the outputs'
    /// types and shapes, and overlap no input and no other output. Once the first few calls with the same tensors have
    /// been made, it allocates nothing. If it throws for another reason than a tensor that does not fit, the outputs'
    /// contents are undefined.
    Event run(TensorList inputs, TensorList outputs) const;
    Event run(const State& state, TensorList inputs, TensorList outputs) const;

    /// True if the data decides a branch, a number of steps or an extent, for inputs of these shapes. A call then
    /// blocks at each such point and allocates, and `plan` throws Unsupported. Allocates, and may block.
    bool needs_host(TensorList inputs) const;
    /// The plans that a call on these inputs and the initial state goes through, in order: one, unless it needs the
    /// host. Compiles, runs and blocks.
    std::vector<Segment> segments(TensorList inputs) const;

    /// The plan for inputs of the given shapes, by name. An input whose shape is fixed may be left out, and so may
    /// state, which then has its initial shape. Compiles, and blocks, unless the plan is cached.
    Plan plan(const std::map<std::string, Shape>& shapes = {}) const;
    /// A plan for dynamic resolution, which runs at any size up to `maxima` without compiling or allocating, in time
    /// that follows the size. Its inputs and outputs keep the strides of the maxima: a frame lies in their corner, the
    /// rest of an input may hold anything, and the rest of an output is undefined afterwards. Compiles, and blocks,
    /// unless it is cached. Throws Unsupported, naming the node, if the graph needs a plan for each shape.
    Plan plan_up_to(const std::map<std::string, Shape>& maxima) const;
    /// The same two for `Plan::bind`, with strides, in elements, for some inputs and outputs by name, such as a frame's
    /// pitch. The gaps between elements are not written. They always compile. Throw InvalidArgument if an output's
    /// elements would overlap.
    Plan plan(const std::map<std::string, Shape>& shapes, const std::map<std::string, Shape>& strides) const;
    Plan plan_up_to(const std::map<std::string, Shape>& maxima, const std::map<std::string, Shape>& strides) const;
    /// Compiles now, so that no call with contiguous inputs of up to these shapes has to. Blocks, and throws as
    /// `plan_up_to` does.
    void reserve(const std::map<std::string, Shape>& maxima) const;

private:
    friend FERRULE_API Program compile(const Graph& graph, const Device& device, const CompileOptions& options);
    friend class State;
    Program(const Graph& graph, const Device& device, const CompileOptions& options);

    std::shared_ptr<runtime::ProgramState> state_;
    std::shared_ptr<const runtime::Signature> signature_;
    std::shared_ptr<runtime::Dispatcher> dispatcher_;
    /// For calls without a `State`, if the only state is that of `next_random_key`.
    std::shared_ptr<const State> own_state_;
};

/// Makes a program from the graph as it is now. If every input's shape is fixed, this also compiles the plan, and
/// blocks; otherwise calls compile what they need.
FERRULE_API Program compile(const Graph& graph, const Device& device, const CompileOptions& options = {});

}  // namespace ferrule
