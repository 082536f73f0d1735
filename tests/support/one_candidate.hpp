#pragma once

#include <span>
#include <vector>

#include "base/host_array.hpp"
#include "compiler/compile.hpp"
#include "ferrule/graph.hpp"

namespace ferrule::test {

struct CandidateRun {
    HostArray output;
    std::vector<StepInfo> steps;
};

/// Runs a graph of one output while the target's first provider offers, for each problem, only the candidate at
/// `position`, which wraps around. The output and the temporary memory start as NaN.
CandidateRun run_one_candidate(const Graph& graph, std::span<const HostArray> inputs, compiler::Target target,
                               std::size_t position);

}  // namespace ferrule::test
