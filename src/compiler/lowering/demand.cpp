#include "compiler/lowering/demand.hpp"

#include <algorithm>
#include <ranges>

#include "base/dtype.hpp"
#include "graph/procedure.hpp"

namespace ferrule::compiler {
namespace {

bool rereads_elements(const ir::Node& node) {
    if (const auto* pad = node.as<ir::Pad>()) return pad->mode != ir::PadMode::constant;
    return node
        .is<ir::Broadcast, ir::Window, ir::Gather, ir::Lookup, ir::Conv, ir::Matmul, ir::Custom, ir::Recurrence>();
}

}  // namespace

bool is_view(const ir::Graph& graph, const ir::Node& node) {
    if (const auto* cast = node.as<ir::Cast>())
        return cast->dtype == arithmetic_type(graph.type(node.operands[0]).dtype);
    return node.is<ir::Reshape, ir::Permute, ir::Broadcast, ir::Slice, ir::Pad, ir::Concat, ir::Window, ir::Gather,
                   ir::Lookup>();
}

bool is_written_anywhere(const ir::Graph& graph, ir::ValueId value) {
    const ir::Node& node = graph.producer(value);
    if (node.is<ir::Recurrence>()) return true;
    const auto* custom = node.as<ir::Custom>();
    return custom != nullptr && value - node.results[0] >= custom->procedure->returned.size();
}

std::vector<Demand> find_demands(const ir::Graph& graph, const std::vector<bool>& constant) {
    std::vector<Demand> demands(graph.value_count());
    std::vector<const ir::Node*> reader(graph.value_count());
    for (const ir::NamedValue& output : graph.outputs()) demands[output.value].is_output = true;
    for (const ir::Node& node : graph.nodes() | std::views::reverse) {
        const Demand passed_on = is_view(graph, node) ? demands[node.results[0]] : Demand{};
        for (const ir::ValueId operand : node.operands) {
            Demand& demand = demands[operand];
            const bool has_other_reader = reader[operand] != nullptr && reader[operand] != &node;
            demand.repeated |= passed_on.repeated || has_other_reader || rereads_elements(node) ||
                               constant[operand] != constant[node.results[0]];
            demand.in_windows |= passed_on.in_windows || node.is<ir::Window>();
            demand.in_padded_windows |= passed_on.in_padded_windows || (passed_on.in_windows && node.is<ir::Pad>());
            if (reader[operand] != &node)
                demand.contractions += node.is<ir::Conv, ir::Matmul>() ? 1 : passed_on.contractions;
            demand.only_reduced =
                !demand.repeated && !demand.is_output &&
                (node.is<ir::Reduce>() || (node.is<ir::Map, ir::Cast>() && demands[node.results[0]].only_reduced));
            reader[operand] = &node;
        }
    }
    return demands;
}

std::vector<bool> find_values_before_contractions(const ir::Graph& graph, std::span<const ir::ValueId> continued) {
    std::vector<bool> found(graph.value_count());
    for (const ir::ValueId value : continued) found[value] = true;
    const auto is_found = [&](ir::ValueId value) -> bool { return found[value]; };
    for (const ir::Node& node : graph.nodes() | std::views::reverse) {
        if (!node.is<ir::Conv, ir::Matmul, ir::Recurrence>() && std::ranges::none_of(node.results, is_found)) continue;
        for (const ir::ValueId operand : node.operands) found[operand] = true;
    }
    return found;
}

}  // namespace ferrule::compiler
