#pragma once

#include <span>

#include "compiler/schedule.hpp"
#include "compiler/target.hpp"

namespace ferrule::compiler {

/// One launch of a route. Either `kernel` is there, for the back end to compile, or `build` makes it.
struct Stage {
    std::optional<kernel::Kernel> kernel;
    std::function<std::shared_ptr<device::Executable>()> build;
    std::vector<kernel::SlotUse> slots;
    /// What it does for the task, if it is not the task's main work.
    std::string chore;
    /// Tells stages that compile alike.
    std::string recipe;
    /// True if it packs constant weights, and so is neither timed nor built before its route has won.
    bool runs_once = false;
};

/// A stage's recipe with the slots numbered in order, so that it is the same whatever else the task touches.
std::string formula_of(const Stage& stage);

/// One way to do a task, from its tensors to its results.
struct Route {
    std::string provider;
    std::string variant;
    double estimated_seconds = 0;
    std::vector<Stage> stages;
    /// The sizes of tensors that only this route has. Their slots follow the task's.
    std::vector<std::size_t> extra_bytes;
    /// See `device::Candidate`.
    bool is_spare = false;
};

/// Every route for a task, the most promising first. There is always at least one.
std::vector<Route> find_routes(const Task& task, const Target& target);

/// The jobs of a route whose stages have been compiled to `executables`. Adds the route's own tensors to `tensors`,
/// as constants where they depend on nothing else.
std::vector<Job> make_jobs(const Task& task, const Route& route,
                           std::span<const std::shared_ptr<device::Executable>> executables, Tensors& tensors);

}  // namespace ferrule::compiler
