#pragma once

#include "compiler/arena.hpp"
#include "compiler/schedule.hpp"

// When each block of an arena is in use. There is a block for each tensor, of which only temporaries take memory, and
// then one for each job's workspace.

namespace ferrule::compiler {

/// Counted in jobs, which is the tightest. It is for a schedule without repetitions.
std::vector<Lifetime> lifetimes_by_job(const Tensors& tensors, std::span<const Job> jobs);

/// Counted in tasks. What the jobs add to their tasks' tensors are fillers, so an arena that was planned before there
/// were jobs stays as it is.
std::vector<Lifetime> lifetimes_by_task(const Schedule& schedule, std::span<const Job> jobs = {});

}  // namespace ferrule::compiler
