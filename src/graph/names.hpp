#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <unordered_map>

#include "graph/graph.hpp"

// The names of extents: where a graph uses them, and how they are replaced.

namespace ferrule::ir {

using Names = std::set<std::string, std::less<>>;

/// A name that no graph has used, for an extent that only a run can tell.
std::string new_name();
/// True if the extent uses such a name.
bool depends_on_data(const Extent& extent);

/// Replaces names by extents. A name without a replacement stays.
class Substitution {
public:
    void bind(const std::string& name, const Extent& replacement);
    /// Null if the name has no replacement.
    const Extent* find(std::string_view name) const;

    /// Throws InvalidArgument if a divisor becomes 0.
    Extent operator()(const Extent& extent) const;
    Type operator()(Type type) const;

private:
    std::map<std::string, Extent, std::less<>> replacements_;
    /// By their hashes, the subexpressions seen so far, which a network's extents share.
    mutable std::unordered_map<std::uint64_t, Extent> seen_;
};

/// Gathers the names in any number of extents.
class NameCollector {
public:
    void add(const Extent& extent);
    void add(const Type& type);
    /// Those that a node's primitive and regions take from the graph, other than through the types of its operands.
    void add(const Node& node);

    const Names& names() const { return names_; }

private:
    Names names_;
    std::set<std::uint64_t> seen_;
};

/// Calls `visit` for each extent that a primitive holds.
void for_each_extent(Primitive& primitive, const std::function<void(Extent&)>& visit);

/// Binds the names that stand alone in the shapes of a graph's inputs to the given extents.
/// Throws InvalidArgument, naming the input, if a shape cannot fit.
void bind_inputs(const Graph& graph, std::span<const Extents> shapes, Substitution& names);

/// Binds the names of a `Measure` to its operand's elements. ONNX writes "to the end" as the largest integer, so they
/// are clamped to a range that no tensor reaches and in which arithmetic does not overflow.
void bind_measured(const Decision& measure, const HostArray& numbers, Substitution& names);

/// Binds the names of a decision to the extents that its results turned out to have.
void bind_results(const Decision& decision, std::span<const Extents> shapes, Substitution& names);

}  // namespace ferrule::ir
