#include "compiler/lowering/fusion.hpp"

#include <algorithm>

#include "base/shape.hpp"
#include "compiler/lowering/demand.hpp"
#include "compiler/lowering/live.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/rewrite.hpp"

// One walk in topological order. A node joins the latest group that it depends on, if that group has all of its
// operands at hand at one point; everything else that it reads is then complete before the group runs, so no cycle can
// form. A node that cannot join is inlined into its readers, unless that would repeat too much work. One that must be
// stored may still join the newest group as a sibling, if it does not depend on that group at all.

namespace ferrule::compiler {
namespace {

using ir::Node;
using ir::ValueId;
using kernel::Coordinates;

// These bound the size of a kernel, and with it compile time, register use and the depth of recursion.
constexpr std::size_t max_members = 64;
/// An index is a tree, which each view that does not simplify multiplies in size.
constexpr int max_index_growth = 64;
constexpr int max_anchor_atoms = 256;
/// A row up to this long stays in cache while one thread group walks it several times.
constexpr std::int64_t max_revisited_row = 32768;

/// What it takes to work out one element of an inlined value.
struct Cost {
    int nodes = 1;
    int operations = 0;
    /// Loads from tensors as large as the value.
    int streams = 1;
    /// How many copies of the reader's coordinates the index of one load may hold.
    int index_growth = 1;

    bool is_too_large() const { return nodes > max_inlined_nodes || index_growth > max_index_growth; }
    /// Doing it again is no slower than storing the value and loading it.
    bool is_cheap() const { return operations <= 6 && streams <= 1; }
};

int count_atoms(const Coordinates& coordinates) {
    int count = 0;
    for (const kernel::Index& index : coordinates) index.for_each_atom([&](const kernel::Atom&) { ++count; });
    return count;
}

/// How many times a node uses one of its coordinates to find those of its operand.
int index_growth_of(const ir::Graph& graph, const Node& node) {
    if (const auto* pad = node.as<ir::Pad>()) return pad->mode == ir::PadMode::constant ? 1 : 2;
    if (const auto* lookup = node.as<ir::Lookup>()) {
        const int axes = std::max(static_cast<int>(lookup->shape.size()), 1);
        return std::max(count_atoms(lookup->at) / axes, 1);
    }
    if (!node.is<ir::Reshape>()) return 1;
    // Each border between two axes that the result lacks takes a division to find again.
    const Shape from = graph.shape(node.operands[0]);
    const Shape kept = dense_strides(graph.shape(node.results[0]));
    const Shape borders = dense_strides(from);
    int growth = 1;
    for (const int axis : all_axes(from.size())) {
        if (from[axis] > 1 && std::ranges::count(kept, borders[axis]) == 0) ++growth;
    }
    return growth;
}

Coordinates whole(const Shape& space) {
    Coordinates coordinates;
    for (const int axis : all_axes(space.size())) coordinates.push_back(kernel::Index::axis(axis, space[axis]));
    return coordinates;
}

Coordinates collapsed(const Group& group) {
    Coordinates coordinates = whole(group.space);
    for (const int axis : group.row) coordinates[axis] = 0;
    return coordinates;
}

/// Whether a kernel can walk a row again once it knows the row's totals. One that must split its rows cannot.
bool can_revisit(const Group& group, const Axes& row) {
    const auto in_row = [&](int axis) { return std::ranges::binary_search(row, axis); };
    Axes order = group.order;
    std::erase_if(order, [&](int axis) { return group.space[axis] == 1; });
    const bool row_is_innermost = std::ranges::is_sorted(order, {}, in_row);
    return element_count(row_is_innermost ? permuted(group.space, row) : group.space) <= max_revisited_row;
}

/// The nodes in an order that starts with the single numbers which come from nothing but other such, as a learning rate
/// does. Placed late, one would keep its readers from joining the groups that have their large operands at hand.
std::vector<const Node*> with_settings_first(const ir::Graph& graph) {
    std::vector<bool> is_setting(graph.value_count());
    std::vector<const Node*> nodes;
    for (const Node& node : graph.nodes()) {
        is_setting[node.results[0]] = node.results.size() == 1 && element_count(graph.shape(node.results[0])) == 1 &&
                                      std::ranges::all_of(node.operands, [&](ValueId v) { return is_setting[v]; });
        nodes.push_back(&node);
    }
    std::ranges::stable_partition(nodes, [&](const Node* node) { return is_setting[node->results[0]]; });
    return nodes;
}

class Fuser {
public:
    Fuser(const ir::Graph& graph, const std::vector<Axes>& layouts)
        : graph_(graph),
          layouts_(layouts),
          constant_(find_constants(graph)),
          costs_(graph.value_count()),
          latest_(graph.value_count()) {
        for (const ir::NamedValue& output : graph.outputs()) constant_[output.value] = false;
        demands_ = find_demands(graph, constant_);
        fusion_.is_constant = constant_;
        fusion_.anchors.resize(graph.value_count());
        fusion_.is_member.resize(graph.value_count());
        for (const Demand& demand : demands_) fusion_.feeds_contraction.push_back(demand.contractions > 0);
    }

    Fusion run() && {
        for (const Node* node : with_settings_first(graph_)) {
            const auto has_elements = [&](ValueId value) { return element_count(graph_.shape(value)) > 0; };
            if (!node->is<ir::Input, ir::Constant>() && std::ranges::any_of(node->results, has_elements)) place(*node);
        }
        return std::move(fusion_);
    }

private:
    void place(const Node& node) {
        const ValueId value = node.results[0];
        for (const ValueId operand : node.operands) {
            if (constant_[operand] == constant_[value]) latest_[value] = std::max(latest_[value], latest_[operand]);
        }
        if (node.is<ir::Conv, ir::Matmul, ir::Custom, ir::Recurrence>()) {
            start_group(value, value, {});
            const Anchor anchor = fusion_.anchors[value].value();
            for (const ValueId other : std::span(node.results).subspan(1)) {
                if (element_count(graph_.shape(other)) > 0) join(other, anchor);
            }
        } else if (const auto* scan = node.as<ir::Scan>()) {
            start_group(value, node.operands[0], {scan->axis});
        } else if (const auto* reduce = node.as<ir::Reduce>()) {
            place_reduction(node, reduce->axes);
        } else {
            place_elementwise(node);
        }
    }

    void place_elementwise(const Node& node) {
        const ValueId value = node.results[0];
        const Demand& demand = demands_[value];
        const bool view = is_view(graph_, node);
        const std::optional<Anchor> anchor = follow(node);
        costs_[value] = inlined_cost(node);
        // The divisions of a reshape do not cancel for coordinates that may stray.
        const bool is_cheap = costs_[value].is_cheap() && !(demand.in_padded_windows && costs_[value].index_growth > 1);
        // Contractions load faster what they only copy.
        const bool is_worth_storing = demand.contractions > 1 || (demand.repeated && !is_cheap);
        const bool must_store = demand.is_output || costs_[value].is_too_large() || (!view && is_worth_storing);
        if (anchor && !must_store && is_better_left_to_reduction(node, anchor->group)) return;
        if (anchor && view && !must_store) {
            fusion_.anchors[value] = anchor;
        } else if (anchor && fusion_.groups[anchor->group].members.size() < (view ? 2 : 1) * max_members) {
            join(value, *anchor);
        } else if (must_store && is_sibling_of_newest(value)) {
            join(value, {fusion_.groups.size() - 1, whole(graph_.shape(value))});
        } else if (must_store) {
            start_group(value, value, {});
        }
    }

    bool can_reduce(const Group& group) const {
        return !graph_.producer(group.leader).is<ir::Conv, ir::Matmul, ir::Scan, ir::Custom, ir::Recurrence>();
    }

    /// Whether joining would only have the group store one more tensor, for a reduction that it cannot do itself.
    bool is_better_left_to_reduction(const Node& node, std::size_t group) const {
        const auto is_stored_anyway = [&](ValueId operand) {
            return latest_[operand] != group || demands_[operand].repeated;
        };
        return demands_[node.results[0]].only_reduced && !can_reduce(fusion_.groups[group]) &&
               std::ranges::all_of(node.operands, is_stored_anyway);
    }

    bool runs_over(const Group& group, ValueId value) const {
        return same_extents(graph_, graph_.type(group.domain).shape, graph_.type(value).shape);
    }

    /// Whether the newest group is a plain map that the value does not depend on, but could share a large load with.
    bool is_sibling_of_newest(ValueId value) const {
        if (fusion_.groups.empty() || latest_[value] >= fusion_.groups.size() - 1) return false;
        const Group& group = fusion_.groups.back();
        if (graph_.producer(group.leader).is<ir::Conv, ir::Matmul, ir::Custom, ir::Recurrence>() ||
            !group.row.empty() || group.members.size() >= max_members || !runs_over(group, value) ||
            group.order != layouts_[value] || group.constant != constant_[value]) {
            return false;
        }
        std::vector<ValueId> theirs;
        for (const ValueId member : group.members) std::ranges::copy(streams_of(member), std::back_inserter(theirs));
        const std::vector<ValueId> own = streams_of(value);
        return std::ssize(own) + std::ssize(theirs) <= max_inlined_nodes &&
               std::ranges::find_first_of(own, theirs) != own.end();
    }

    /// The tensors in memory that working out a value reads, other than through a broadcast.
    std::vector<ValueId> streams_of(ValueId value) const {
        std::vector<ValueId> streams;
        for (const ValueId operand : graph_.producer(value).operands) {
            const Node& source = graph_.producer(operand);
            if (fusion_.is_member[operand] || source.is<ir::Input, ir::Constant>()) {
                streams.push_back(operand);
            } else if (!source.is<ir::Broadcast>()) {
                std::ranges::copy(streams_of(operand), std::back_inserter(streams));
            }
        }
        return streams;
    }

    void place_reduction(const Node& node, const Axes& axes) {
        const ValueId value = node.results[0];
        const std::optional<std::size_t> host = find_host(node, axes);
        if (host) {
            fusion_.groups[*host].row = axes;
            join(value, {*host, {}});
        } else {
            start_group(value, node.operands[0], axes);
        }
        fusion_.anchors[value]->coordinates = collapsed(fusion_.groups[fusion_.anchors[value]->group]);
    }

    /// A group that can do a reduction as well: the one that has its operand at hand, or else the newest group if that
    /// does a like reduction that this one does not depend on.
    std::optional<std::size_t> find_host(const Node& node, const Axes& axes) const {
        const ValueId operand = node.operands[0];
        const std::optional<Anchor> anchor = common_anchor(node);
        if (fusion_.groups.empty()) return std::nullopt;
        const std::size_t index = anchor ? anchor->group : fusion_.groups.size() - 1;
        const Group& group = fusion_.groups[index];
        if (!can_reduce(group) || group.members.size() >= max_members || !runs_over(group, operand) ||
            group.constant != constant_[operand]) {
            return std::nullopt;
        }
        const bool fits = anchor ? anchor->coordinates == whole(group.space) && (group.row.empty() || group.row == axes)
                                 : group.row == axes && latest_[operand] < index;
        return fits ? std::optional(index) : std::nullopt;
    }

    /// The one point of the latest group at which it has every operand that depends on it, if there is such a point.
    std::optional<Anchor> common_anchor(const Node& node) const {
        const ValueId value = node.results[0];
        std::optional<Anchor> common;
        for (const ValueId operand : node.operands) {
            if (constant_[operand] != constant_[value] || latest_[operand] != latest_[value]) continue;
            const std::optional<Anchor>& anchor = fusion_.anchors[operand];
            if (!anchor || is_written_anywhere(graph_, operand) || (common && common != anchor)) return std::nullopt;
            common = anchor;
        }
        return common;
    }

    /// Where the latest group would have the node's result, if it can have each element exactly once.
    std::optional<Anchor> follow(const Node& node) const {
        std::optional<Anchor> anchor = common_anchor(node);
        if (!anchor || node.is<ir::Map, ir::Cast>()) return anchor;
        const Group& group = fusion_.groups[anchor->group];
        const Shape shape = graph_.shape(node.results[0]);
        Coordinates& at = anchor->coordinates;
        if (node.is<ir::Reshape>() && reshapes_room(graph_, node)) {
            at = kernel::reshaped(at, graph_.shape(node.operands[0]), shape);
            if (count_atoms(at) > max_anchor_atoms) return std::nullopt;
        } else if (const auto* permute = node.as<ir::Permute>()) {
            at = permuted(at, permute->order);
        } else if (node.is<ir::Broadcast>() && !group.row.empty() && runs_over(group, node.results[0]) &&
                   at == collapsed(group) && can_revisit(group, group.row)) {
            at = whole(shape);
        } else {
            return std::nullopt;
        }
        return anchor;
    }

    Cost inlined_cost(const Node& node) const {
        Cost cost{.streams = 0};
        for (const ValueId operand : node.operands) {
            cost.nodes += costs_[operand].nodes;
            cost.operations += costs_[operand].operations;
            cost.streams += costs_[operand].streams;
            cost.index_growth = std::max(cost.index_growth, costs_[operand].index_growth);
        }
        cost.index_growth *= index_growth_of(graph_, node);
        if (const auto* map = node.as<ir::Map>()) cost.operations += is_costly(map->op) ? 4 : 1;
        if (node.is<ir::Broadcast>()) cost.streams = 0;
        return cost;
    }

    /// Starts a group that runs over the elements of `domain`.
    void start_group(ValueId leader, ValueId domain, Axes row) {
        fusion_.groups.push_back(
            {leader, graph_.shape(domain), layouts_[domain], std::move(row), {}, constant_[leader], domain});
        join(leader, {fusion_.groups.size() - 1, whole(graph_.shape(domain))});
    }

    void join(ValueId value, const Anchor& anchor) {
        fusion_.groups[anchor.group].members.push_back(value);
        fusion_.anchors[value] = anchor;
        fusion_.is_member[value] = true;
        costs_[value] = {};
        latest_[value] = anchor.group;
    }

    const ir::Graph& graph_;
    const std::vector<Axes>& layouts_;
    std::vector<bool> constant_;
    std::vector<Demand> demands_;
    std::vector<Cost> costs_;
    /// The last group that each value depends on. Constant groups count only for constants: they all run first.
    std::vector<std::optional<std::size_t>> latest_;
    Fusion fusion_;
};

}  // namespace

Fusion fuse(const ir::Graph& graph, const std::vector<Axes>& layouts) {
    return Fuser(graph, layouts).run();
}

}  // namespace ferrule::compiler
