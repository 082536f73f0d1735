#include "compiler/rewrite.hpp"

#include <algorithm>

#include "graph/specialize.hpp"

namespace ferrule::compiler {

ir::Graph rewrite(const ir::Graph& graph, const Rule& rule) {
    const std::vector<int> uses = ir::count_uses(graph);
    std::vector<ir::ValueId> replacements(graph.value_count());
    ir::Graph result;
    for (const ir::NamedValue& input : graph.inputs()) {
        replacements[input.value] = result.add_input(input.name, graph.type(input.value));
    }
    for (ir::Node node : graph.nodes()) {
        if (node.is<ir::Input>() || uses[node.results[0]] == 0) continue;
        for (ir::ValueId& operand : node.operands) operand = replacements[operand];
        replacements[node.results[0]] = rule(result, node);
    }
    for (const ir::NamedValue& output : graph.outputs()) result.add_output(output.name, replacements[output.value]);
    return result;
}

std::vector<bool> find_constants(const ir::Graph& graph) {
    std::vector<bool> constant(graph.value_count());
    for (const ir::Node& node : graph.nodes()) {
        constant[node.results[0]] =
            !node.is<ir::Input>() && std::ranges::all_of(node.operands, [&](ir::ValueId v) { return constant[v]; });
    }
    return constant;
}

}  // namespace ferrule::compiler
