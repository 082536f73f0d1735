#include "graph/specialize.hpp"

#include <algorithm>
#include <ranges>

#include "base/error.hpp"

namespace ferrule::ir {
namespace {

Graph copy_with_shapes(const Graph& graph, std::span<const Shape> input_shapes, CopyOptions options) {
    std::vector<Extents> shapes;
    for (const Shape& shape : input_shapes) shapes.push_back(to_extents(shape));
    Substitution names;
    bind_inputs(graph, shapes, names);
    Graph result;
    std::vector<ValueId> inputs;
    for (const auto& [name, value] : graph.inputs()) {
        inputs.push_back(result.add_input(name, {graph.type(value).dtype, shapes[inputs.size()]}));
    }
    const std::vector<ValueId> outputs = Copier(result, std::move(names), std::move(options)).copy(graph, inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) result.add_output(graph.outputs()[i].name, outputs[i]);
    return result;
}

}  // namespace

Graph specialize(const Graph& graph, std::span<const Shape> input_shapes, const Oracle& oracle) {
    return copy_with_shapes(graph, input_shapes, {.inlines = true, .oracle = oracle});
}

Graph unroll(Graph graph) {
    if (std::ranges::none_of(graph.nodes(), &Node::is<Loop>)) return graph;
    std::vector<Shape> shapes;
    for (const NamedValue& input : graph.inputs()) shapes.push_back(graph.shape(input.value));
    return unroll(graph, shapes, {});
}

Graph unroll(const Graph& graph, std::span<const Shape> input_shapes, const Oracle& oracle) {
    return copy_with_shapes(graph, input_shapes, {.inlines = true, .unrolls = true, .oracle = oracle});
}

std::vector<bool> find_needed(const Graph& graph) {
    const bool has_decisions = std::ranges::any_of(graph.nodes(), [](const Node& node) { return node.decision(); });
    std::vector<bool> needed(graph.value_count());
    for (const NamedValue& output : graph.outputs()) needed[output.value] = true;
    NameCollector used;
    const auto is_used = [&](const std::string& name) { return used.names().contains(name); };
    for (const Node& node : graph.nodes() | std::views::reverse) {
        if (std::ranges::none_of(node.results, [&](ValueId value) { return needed[value]; }) &&
            (node.decision() == nullptr || std::ranges::none_of(node.decision()->names, is_used))) {
            continue;
        }
        for (const ValueId result : node.results) needed[result] = true;
        for (const ValueId operand : node.operands) needed[operand] = true;
        if (has_decisions) used.add(node);
    }
    return needed;
}

std::vector<int> count_uses(const Graph& graph) {
    const std::vector<bool> needed = find_needed(graph);
    std::vector<int> uses(graph.value_count());
    for (const NamedValue& output : graph.outputs()) ++uses[output.value];
    for (const Node& node : graph.nodes()) {
        if (!needed[node.results[0]]) continue;
        for (const ValueId operand : node.operands) ++uses[operand];
    }
    return uses;
}

}  // namespace ferrule::ir
