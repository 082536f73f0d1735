#include <algorithm>
#include <map>
#include <ranges>

#include "graph/copy.hpp"

namespace ferrule::ir {

Graph extract(const Graph& graph, std::vector<ValueId>& inputs, const std::vector<ValueId>& outputs,
              const std::function<bool(ValueId)>& inside) {
    const std::set given(inputs.begin(), inputs.end());
    // Values are numbered in the order of their nodes, so taking the highest first visits each after all its users.
    std::set pending(outputs.begin(), outputs.end());
    std::vector<const Node*> nodes;
    std::vector<const Node*> decisions;
    for (const Node& node : graph.nodes()) {
        if (node.decision() != nullptr && inside(node.results[0])) decisions.push_back(&node);
    }
    NameCollector used;
    const auto note_names = [&](const auto& user) {
        if (decisions.empty()) return;
        used.add(user);
        std::erase_if(decisions, [&](const Node* node) {
            const auto is_used = [&](const std::string& name) { return used.names().contains(name); };
            const bool needed = std::ranges::any_of(node->decision()->names, is_used);
            if (needed) pending.insert(node->results[0]);
            return needed;
        });
    };
    std::vector<ValueId> captured;
    while (!pending.empty()) {
        const ValueId value = pending.extract(std::prev(pending.end())).value();
        const Node& node = graph.producer(value);
        if (given.contains(value) || (!nodes.empty() && nodes.back() == &node)) continue;
        if (node.is<Input>() || !inside(value)) {
            captured.push_back(value);
            continue;
        }
        nodes.push_back(&node);
        pending.insert(node.operands.begin(), node.operands.end());
        note_names(node);
    }
    inputs.insert(inputs.end(), captured.rbegin(), captured.rend());

    Graph result;
    std::map<ValueId, ValueId> copies;
    for (const ValueId input : inputs) {
        copies.emplace(input, result.add_input(std::to_string(result.inputs().size()), graph.type(input)));
    }
    for (const Node* original : nodes | std::views::reverse) {
        Node node = *original;
        for (ValueId& operand : node.operands) operand = copies.at(operand);
        const std::vector<ValueId> results = result.add(std::move(node));
        for (std::size_t i = 0; i < results.size(); ++i) copies.emplace(original->results[i], results[i]);
    }
    for (const ValueId output : outputs) result.add_output(std::to_string(result.outputs().size()), copies.at(output));
    return result;
}

}  // namespace ferrule::ir
