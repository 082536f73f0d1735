#pragma once

#include <concepts>
#include <cstddef>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "ferrule/device.hpp"
#include "ferrule/graph.hpp"
#include "ferrule/options.hpp"
#include "ferrule/step_info.hpp"
#include "ferrule/tensor.hpp"

namespace ferrule {

namespace runtime {
class ProgramState;
class LoadedPlan;
}  // namespace runtime

/// A program compiled for one set of input shapes: a fixed list of kernels over fixed memory.
class FERRULE_API Plan {
public:
    std::vector<Shape> output_shapes() const;
    std::vector<StepInfo> steps() const;
    /// Kernel launches in one run. A vendor library's call counts as one.
    std::size_t kernel_count() const;
    /// Device memory for the tensors between steps, and for workspaces.
    std::size_t temporary_bytes() const;
    /// Device memory for weights.
    std::size_t persistent_bytes() const;

    /// Runs the plan `runs` times on inputs resident on the device, and gives the milliseconds of each run as the
    /// device measured them. The inputs must be contiguous and have the plan's shapes. Blocks.
    std::vector<double> time(const std::vector<Tensor>& inputs, int runs) const;
    /// Like `time`, but gives the median milliseconds of each step when it runs by itself.
    std::vector<double> time_steps(const std::vector<Tensor>& inputs, int runs) const;

private:
    friend class Program;
    Plan(std::shared_ptr<runtime::ProgramState> program, std::shared_ptr<runtime::LoadedPlan> plan)
        : program_(std::move(program)), plan_(std::move(plan)) {}

    std::shared_ptr<runtime::ProgramState> program_;
    std::shared_ptr<runtime::LoadedPlan> plan_;
};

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
