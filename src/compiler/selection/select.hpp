#pragma once

#include <span>

#include "compiler/schedule.hpp"
#include "compiler/target.hpp"

namespace ferrule::compiler {

/// Compiles the tasks. Where there are several routes, the cost model picks a few, timing picks among those, and the
/// disk cache remembers. Adds the tensors that the chosen routes need.
///
/// `rooms`, unless it is empty, has for each task the bytes that a route's own temporaries and workspaces may take. A
/// task that has no route so small gets its leanest.
std::vector<Job> select_kernels(const std::vector<Task>& tasks, Tensors& tensors, const Target& target,
                                std::span<const std::size_t> rooms = {});

/// For each task, the least room in which it has a route that is not much slower than its best. Nothing is compiled, so
/// workspaces are left out.
std::vector<std::size_t> rooms_for_speed(const std::vector<Task>& tasks, const Tensors& tensors, const Target& target);

}  // namespace ferrule::compiler
