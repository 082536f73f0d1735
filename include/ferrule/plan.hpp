#pragma once

#include <cstddef>
#include <memory>
#include <vector>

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
    /// device measured them. The inputs, with state among them, must be contiguous and have the plan's shapes. Blocks.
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

}  // namespace ferrule
