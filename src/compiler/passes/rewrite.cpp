#include "compiler/passes/rewrite.hpp"

#include <algorithm>

#include "compiler/lowering/live.hpp"
#include "graph/specialize.hpp"

namespace ferrule::compiler {

ir::Graph rewrite(const ir::Graph& graph, const WideRule& rule) {
    const std::vector<int> uses = ir::count_uses(graph);
    std::vector<ir::ValueId> replacements(graph.value_count());
    ir::Graph result(graph.bounds());
    for (const ir::NamedValue& input : graph.inputs()) {
        replacements[input.value] = result.add_input(input.name, graph.type(input.value));
    }
    for (ir::Node node : graph.nodes()) {
        if (node.is<ir::Input>() || std::ranges::none_of(node.results, [&](ir::ValueId v) { return uses[v] > 0; }))
            continue;
        for (ir::ValueId& operand : node.operands) operand = replacements[operand];
        const std::vector<ir::ValueId> values = rule(result, node);
        for (std::size_t i = 0; i < values.size(); ++i) replacements[node.results[i]] = values[i];
    }
    for (const ir::NamedValue& output : graph.outputs()) result.add_output(output.name, replacements[output.value]);
    return result;
}

ir::Graph rewrite(const ir::Graph& graph, const Rule& rule) {
    return rewrite(graph, [&](ir::Graph& result, const ir::Node& node) {
        return node.results.size() == 1 ? std::vector{rule(result, node)} : result.add(node);
    });
}

std::vector<bool> find_constants(const ir::Graph& graph) {
    std::vector<bool> constant(graph.value_count());
    for (const ir::Node& node : graph.nodes()) {
        const bool is_compact = node.is<ir::Constant>() && node.as<ir::Constant>()->compact;
        const bool is_constant = !node.is<ir::Input>() && !is_compact && !reads_extents(graph, node) &&
                                 std::ranges::all_of(node.operands, [&](ir::ValueId v) { return constant[v]; });
        for (const ir::ValueId result : node.results) constant[result] = is_constant;
    }
    return constant;
}

}  // namespace ferrule::compiler
