#pragma once

#include <map>
#include <optional>
#include <span>

#include "graph/graph.hpp"

// Oracles that settle a graph's decisions while it is specialised.

namespace ferrule::reference {

/// Works out values of one growing graph on demand, from its constants and from the inputs that it is given.
class Oracle {
public:
    explicit Oracle(std::span<const HostArray> inputs = {}) : inputs_(inputs) {}

    /// Nothing if the value depends on another input, a loop or a decision or, without inputs, takes too long to find.
    std::optional<HostArray> operator()(const ir::Graph& graph, ir::ValueId value);

private:
    std::span<const HostArray> inputs_;
    std::map<ir::ValueId, HostArray> known_;
};

/// The elements of a value that depends on constants alone.
std::optional<HostArray> constant_value(const ir::Graph& graph, ir::ValueId value);
/// The same for indices, as long as they are few enough to look for a pattern in, and fit an i64.
std::optional<std::vector<std::int64_t>> constant_indices(const ir::Graph& graph, ir::ValueId value);

}  // namespace ferrule::reference
