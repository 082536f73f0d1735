#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "graph/names.hpp"

namespace ferrule::ir {

/// The elements of a value in the graph that is being built, or nothing if only a run can tell.
using Oracle = std::function<std::optional<HostArray>(const Graph& graph, ValueId value)>;

/// Makes an `ExtentList` of numbers a `Constant`.
Primitive as_constant_if_fixed(Primitive primitive);

struct CopyOptions {
    /// Replaces each composite by its region.
    bool inlines = false;
    /// Replaces each `Loop` whose count is a number by its steps.
    bool unrolls = false;
    /// Replaces each decision that this can settle by what was decided.
    Oracle oracle{};
};

/// Copies graphs into another, with their named extents replaced, and without the nodes that no output needs.
class Copier {
public:
    Copier(Graph& target, Substitution names, CopyOptions options = {})
        : target_(&target), names_(std::move(names)), options_(std::move(options)) {}

    /// Copies `source` with `arguments` for its inputs, and gives its outputs. A `label` replaces the source of each
    /// node. Throws InvalidArgument, naming the node, if the extents do not fit it.
    std::vector<ValueId> copy(const Graph& source, const std::vector<ValueId>& arguments,
                              const std::string& label = {});

private:
    using Values = std::vector<ValueId>;

    /// The operands of these nodes are already the target's.
    Values add(Node node);
    Values keep(Node node);
    Region copy_region(const Graph& region, const std::string& label) const;
    Values unroll(const Node& node, std::int64_t count);
    std::optional<Values> settle(const Node& node);
    std::optional<Values> settle_while(const Node& node);
    std::optional<Values> settle_deferred(const Node& node);
    std::optional<bool> holds(ValueId condition) const;
    ValueId stack(const Values& elements, const Type& type, const std::string& label);
    std::vector<Extents> shapes(std::span<const ValueId> values) const;

    Graph* target_;
    Substitution names_;
    CopyOptions options_;
};

/// The nodes of `graph` that lead to `outputs`, as a graph of its own. It goes back from them for as long as `inside`
/// holds. Its inputs are first `inputs`, and then the other values at which it stopped, which are appended to `inputs`.
Graph extract(const Graph& graph, std::vector<ValueId>& inputs, const std::vector<ValueId>& outputs,
              const std::function<bool(ValueId)>& inside);

}  // namespace ferrule::ir
