#include "compiler/tiling/division.hpp"

#include <algorithm>
#include <ranges>

#include "compiler/lowering/demand.hpp"

namespace ferrule::compiler::tiling {

Division::Division(const ir::Graph& graph, std::vector<Dimension> dimensions)
    : graph_(graph),
      dimensions_(std::move(dimensions)),
      available_(find_available(graph)),
      depths_(graph.value_count()) {
    for (ir::ValueId value = 0; value < graph.value_count(); ++value) {
        const auto is_along = [&](const Dimension& dimension) { return dimension.of_result[value].has_value(); };
        const auto is_summed = [&](const Dimension& dimension) { return dimension.of_sum[value].has_value(); };
        is_total_.push_back(std::ranges::none_of(dimensions_, is_along) && std::ranges::any_of(dimensions_, is_summed));
    }
    find_depths();
    fill_phases();
}

const Course* Division::course(std::size_t dimension, ir::ValueId value) const {
    const Dimension& along = dimensions_[dimension];
    const std::optional<Course>& found = is_total_[value] ? along.of_sum[value] : along.of_result[value];
    return found ? &*found : nullptr;
}

bool Division::is_repeatable(ir::ValueId value) const {
    const ir::Node& node = graph_.producer(value);
    if (available_[value]) return !node.is<ir::Input>();
    return is_view(graph_, node) && element_count(graph_.shape(value)) >= element_count(graph_.shape(node.operands[0]));
}

bool Division::is_cut(ir::ValueId value) const {
    return std::ranges::any_of(std::views::iota(std::size_t{0}, rank()),
                               [&](std::size_t dimension) { return course(dimension, value) != nullptr; });
}

bool Division::can_share_phase(const ir::Node& reader, std::size_t operand) const {
    const ir::ValueId value = reader.operands[operand];
    if (is_total_[value] || is_cut(value) != is_cut(reader.results[0])) return false;
    for (std::size_t dimension = 0; dimension < rank(); ++dimension) {
        const Course* theirs = course(dimension, reader.results[0]);
        const Course* own = course(dimension, value);
        const int wanted = theirs != nullptr ? theirs->links[operand].axis.value_or(-1) : -1;
        if (wanted != (own != nullptr ? own->axis : -1)) return false;
    }
    return true;
}

/// Each node runs as late as it can, and so with its readers.
void Division::find_depths() {
    for (const ir::Node& node : graph_.nodes() | std::views::reverse) {
        std::size_t depth = 0;
        for (const ir::ValueId value : node.results) depth = std::max(depth, depths_[value]);
        if ((depth % 2 == 1) != is_cut(node.results[0])) ++depth;
        for (const ir::ValueId value : node.results) depths_[value] = depth;
        for (std::size_t i = 0; i < node.operands.size(); ++i) {
            std::size_t& least = depths_[node.operands[i]];
            least = std::max(least, can_share_phase(node, i) ? depth : depth + 1);
        }
    }
}

void Division::fill_phases() {
    phases_.resize(std::ranges::max(depths_) + 1);
    // Whether a value is needed in its own phase, and whether in a later one.
    std::vector<bool> inside(graph_.value_count());
    std::vector<bool> outside(graph_.value_count());
    for (std::size_t i = 0; i < graph_.outputs().size(); ++i) {
        const ir::ValueId value = graph_.outputs()[i].value;
        const bool is_copied = available_[value] || is_total_[value];
        (is_copied ? outside : inside)[value] = true;
        phases_[is_copied ? 0 : depths_[value]].outputs.push_back(i);
    }
    for (const ir::Node& node : graph_.nodes() | std::views::reverse) {
        if (node.is<ir::Input>()) continue;
        Phase& phase = phases_[depths_[node.results[0]]];
        for (const ir::ValueId value : node.results) {
            if (!outside[value]) continue;
            if (is_repeatable(value)) {
                for (const ir::ValueId operand : node.operands) outside[operand] = true;
            } else {
                phase.kept.push_back(value);
                inside[value] = true;
            }
        }
        if (std::ranges::none_of(node.results, [&](ir::ValueId value) { return inside[value]; })) continue;
        phase.nodes.push_back(&node);
        for (const ir::ValueId operand : node.operands) (is_local(node, operand) ? inside : outside)[operand] = true;
    }
    for (std::size_t depth = 0; depth < phases_.size(); ++depth) {
        phases_[depth].is_tiled = depth % 2 == 1;
        std::ranges::reverse(phases_[depth].nodes);
    }
    std::erase_if(phases_, [](const Phase& phase) { return phase.kept.empty() && phase.outputs.empty(); });
    std::ranges::reverse(phases_);
}

const ir::Node* Division::obstacle() const {
    const ir::Node* found = nullptr;
    std::int64_t most = 0;
    for (const ir::Node& node : graph_.nodes()) {
        const ir::ValueId value = node.results[0];
        if (available_[value] || depths_[value] < 2 || (is_cut(value) && !is_total_[value])) continue;
        for (const ir::ValueId operand : node.operands) {
            const std::int64_t size = element_count(graph_.shape(operand));
            if (size <= most || !is_cut(operand)) continue;
            most = size;
            found = &node;
        }
    }
    return found;
}

}  // namespace ferrule::compiler::tiling
