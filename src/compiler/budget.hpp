#pragma once

#include "compiler/arena.hpp"
#include "compiler/schedule.hpp"
#include "compiler/target.hpp"
#include "graph/graph.hpp"

namespace ferrule::compiler {

/// A schedule with its jobs, and memory for both.
struct Solution {
    Schedule schedule;
    std::vector<Job> jobs;
    Arena arena;
};

/// Drafts a graph and compiles its tasks, within the memory budget and the target's limit on a tensor's size. It tries
/// leaner routes first, and then the tiles that repeat least work. Throws OverBudget.
Solution solve(const ir::Graph& graph, std::span<const InputLayout> inputs, const Target& target);

}  // namespace ferrule::compiler
