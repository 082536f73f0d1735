#pragma once

#include <map>
#include <optional>
#include <span>

#include "graph/copy.hpp"

// Oracles that settle a graph's decisions while it is specialised.

namespace ferrule::reference {

/// Works out values of a growing graph on demand, from its constants and from the inputs that it is given.
/// It remembers them until it is asked about another graph, so each step of an unrolled loop is worked out once.
class Oracle {
public:
    explicit Oracle(std::span<const HostArray> inputs = {}) : inputs_(inputs) {}

    /// Nothing if the value depends on another input, a loop or a decision or, without inputs, if it takes too long to
    /// find, together with those before it.
    std::optional<HostArray> operator()(const ir::Graph& graph, ir::ValueId value);

private:
    std::span<const HostArray> inputs_;
    const ir::Graph* graph_ = nullptr;
    std::map<ir::ValueId, HostArray> known_;
    double work_ = 0;
};

/// An `Oracle` without inputs, for one pass over a graph. Its copies share what it has found, and its limit of work.
ir::Oracle constant_oracle();
/// The elements of indices that depend on constants alone, as long as they are few enough to look for a pattern in, and
/// fit an i64.
std::optional<std::vector<std::int64_t>> constant_indices(const ir::Graph& graph, ir::ValueId value);

}  // namespace ferrule::reference
