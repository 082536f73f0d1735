#pragma once

#include <chrono>
#include <cstddef>
#include <memory>
#include <vector>

#include "ferrule/step_info.hpp"
#include "ferrule/tensor.hpp"

namespace ferrule {

namespace runtime {
class ProgramState;
class LoadedPlan;
class Signature;
}  // namespace runtime
namespace interop {
struct PlanAccess;
}

// <ferrule/bindings.hpp> has these.
class Bindings;
struct Requirements;
struct Resources;
struct Slice;

/// A program compiled for one set of input shapes, or for all up to a maximum: a fixed list of kernels over fixed
/// memory. It is a shared handle that any thread may use. No call blocks or compiles unless it says so.
class FERRULE_API Plan {
public:
    /// For a plan from `plan_up_to`, the largest.
    std::vector<Shape> output_shapes() const;
    /// In the order in which they run.
    std::vector<StepInfo> steps() const;
    /// Kernel launches in one run. A vendor library's call counts as one.
    std::size_t kernel_count() const;
    /// Device memory for the tensors between steps, and for workspaces.
    std::size_t temporary_bytes() const;
    /// Device memory for weights.
    std::size_t persistent_bytes() const;

    /// Runs the plan `runs` times on inputs resident on the device, and gives the milliseconds of each run as the
    /// device measured them. The inputs, with state among them, must be contiguous and have the plan's shapes; for a
    /// plan from `plan_up_to` they may have any that it serves. Blocks.
    std::vector<double> time(TensorList inputs, int runs) const;
    /// Like `time`, but gives the median milliseconds of each step when it runs by itself.
    std::vector<double> time_steps(TensorList inputs, int runs) const;

    /// The memory that `bind` takes. Throws Unsupported, as the next three do, if the host has to steer a run.
    Requirements requirements() const;
    /// Puts the plan on the application's memory. Allocates, blocks, and compiles the kernels that touch an image.
    /// Throws InvalidArgument, naming the range, if one is short, misaligned or overlaps another; inputs alone may
    /// overlap.
    Bindings bind(const Resources& resources) const;
    /// Cuts a run into 1 to 65,536 slices of equal time, inside kernels if need be. Run in order, with the same inputs,
    /// outputs and temporary range, they give the same bits as the whole. It times each step, so it allocates and
    /// blocks.
    std::vector<Slice> slices(int count) const;
    /// The same, into slices that each take at most `budget`, unless the least part of a step takes longer.
    std::vector<Slice> slices(std::chrono::duration<double, std::milli> budget) const;

private:
    friend class Program;
    friend struct interop::PlanAccess;
    Plan(std::shared_ptr<runtime::ProgramState> program, std::shared_ptr<runtime::LoadedPlan> plan,
         std::shared_ptr<const runtime::Signature> signature)
        : program_(std::move(program)), plan_(std::move(plan)), signature_(std::move(signature)) {}

    std::shared_ptr<runtime::ProgramState> program_;
    std::shared_ptr<runtime::LoadedPlan> plan_;
    std::shared_ptr<const runtime::Signature> signature_;
};

}  // namespace ferrule
