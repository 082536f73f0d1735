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
#include "ferrule/tensor.hpp"

namespace ferrule {

/// A graph bound to a device. It is immutable, and any number of threads may call it at once.
class FERRULE_API Program {
public:
    const std::vector<Port>& inputs() const;
    const std::vector<Port>& outputs() const;
    Device device() const;

    /// Runs the program on inputs in the graph's order, and gives new tensors in the order of its outputs.
    /// The first call with new shapes compiles a plan and blocks. Otherwise a call on a GPU returns before the work
    /// ends, and a call on the CPU does the work. Throws InvalidArgument, naming the input, if one does not fit.
    std::vector<Tensor> operator()(const std::vector<Tensor>& inputs) const;
    template <std::same_as<Tensor>... Tensors>
    std::vector<Tensor> operator()(const Tensors&... inputs) const {
        return (*this)(std::vector<Tensor>{inputs...});
    }

    /// The plan for inputs of the given shapes, by name. An input whose shape is fixed may be left out.
    /// Compiles, and blocks, unless the plan is cached.
    Plan plan(const std::map<std::string, Shape>& shapes = {}) const;

private:
    friend FERRULE_API Program compile(const Graph& graph, const Device& device, const CompileOptions& options);
    explicit Program(std::shared_ptr<runtime::ProgramState> state) : state_(std::move(state)) {}

    std::shared_ptr<runtime::ProgramState> state_;
};

/// Makes a program from the graph as it is now. If every input's shape is fixed, this also compiles the plan, and
/// blocks; otherwise the first call with each set of shapes does.
FERRULE_API Program compile(const Graph& graph, const Device& device, const CompileOptions& options = {});

}  // namespace ferrule
