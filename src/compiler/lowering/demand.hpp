#pragma once

#include <span>
#include <vector>

#include "graph/graph.hpp"

namespace ferrule::compiler {

/// True for a node that only moves elements or widens them exactly, and so is index arithmetic rather than work.
bool is_view(const ir::Graph& graph, const ir::Node& node);

/// True for a result that a traced kernel or a recurrence stores at coordinates of its choosing, so that no point has
/// it at hand.
bool is_written_anywhere(const ir::Graph& graph, ir::ValueId value);

/// How a value is used.
struct Demand {
    bool is_output = false;
    /// Inlining it would compute an element more than once, or compute a constant in every run.
    bool repeated = false;
    /// Windows read it, perhaps through other views.
    bool in_windows = false;
    /// One of those views pads it, so that the windows' coordinates stray past its edges.
    bool in_padded_windows = false;
    /// How many contractions read it, perhaps through views.
    int contractions = 0;
    /// It is read once, by a reduction or on the way to one.
    bool only_reduced = false;
};

std::vector<Demand> find_demands(const ir::Graph& graph, const std::vector<bool>& constant);

/// The values that a contraction depends on, however remotely. One outside the graph depends on those in `continued`.
std::vector<bool> find_values_before_contractions(const ir::Graph& graph, std::span<const ir::ValueId> continued = {});

}  // namespace ferrule::compiler
