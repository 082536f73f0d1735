#include <set>

#include "base/error.hpp"
#include "onnx/model.hpp"

// ONNX asks for sorted nodes, but converters that insert casts often append them instead.

namespace ferrule::onnx {
namespace {

using NameList = std::set<std::string_view>;

/// What a nested graph takes from the graphs around it.
NameList names_captured(const GraphProto& graph) {
    NameList names;
    for (const NodeProto& node : graph.nodes) names.merge(names_used(node));
    for (const ValueInfo& output : graph.outputs) names.insert(output.name);
    for (const ValueInfo& input : graph.inputs) names.erase(input.name);
    for (const auto& entry : graph.initializers) names.erase(entry.first);
    for (const NodeProto& node : graph.nodes) {
        for (const std::string_view output : node.outputs) names.erase(output);
    }
    return names;
}

std::map<std::string_view, std::size_t> producers_of(const std::vector<NodeProto>& nodes) {
    std::map<std::string_view, std::size_t> producers;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        for (const std::string_view output : nodes[i].outputs) {
            require<FileError>(output.empty() || producers.emplace(output, i).second, "'{}' is computed twice", output);
        }
    }
    return producers;
}

}  // namespace

NameList names_used(const NodeProto& node) {
    NameList names(node.inputs.begin(), node.inputs.end());
    for (const Attribute& attribute : node.attributes) {
        if (attribute.graph) names.merge(names_captured(*attribute.graph));
    }
    return names;
}

void sort_nodes(GraphProto& graph) {
    const auto producers = producers_of(graph.nodes);
    std::vector<std::vector<std::size_t>> users(graph.nodes.size());
    std::vector<int> waits(graph.nodes.size());
    // Taking the earliest ready node keeps a sorted graph as it is.
    std::set<std::size_t> ready;
    for (std::size_t i = 0; i < graph.nodes.size(); ++i) {
        for (const std::string_view name : names_used(graph.nodes[i])) {
            const auto producer = producers.find(name);
            if (producer == producers.end()) continue;
            users[producer->second].push_back(i);
            ++waits[i];
        }
        if (waits[i] == 0) ready.insert(i);
    }

    std::vector<NodeProto> sorted;
    while (!ready.empty()) {
        const std::size_t next = ready.extract(ready.begin()).value();
        sorted.push_back(std::move(graph.nodes[next]));
        for (const std::size_t user : users[next]) {
            if (--waits[user] == 0) ready.insert(user);
        }
    }
    for (const auto& [name, node] : producers) {
        require<FileError>(waits[node] == 0, "'{}' depends on a cycle of nodes", name);
    }
    graph.nodes = std::move(sorted);
}

}  // namespace ferrule::onnx
