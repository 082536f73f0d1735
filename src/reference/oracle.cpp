#include "reference/oracle.hpp"

#include <cmath>
#include <set>
#include <utility>

#include "base/limits.hpp"
#include "graph/names.hpp"
#include "reference/evaluate.hpp"
#include "reference/lanes.hpp"

namespace ferrule::reference {
namespace {

/// Elements or, in a contraction, products. A constant is there already.
double work_of(const ir::Graph& graph, const ir::Node& node) {
    const auto size = [&](ir::ValueId value) {
        return static_cast<double>(element_count(ir::fixed_shape(graph.type(value).shape).value_or(Shape())));
    };
    if (node.is<ir::Constant>()) return 0;
    if (!node.is<ir::Conv, ir::Matmul, ir::FilterGradient>()) return size(node.results[0]);
    // Each axis of a product belongs to two of its three tensors.
    return std::sqrt(size(node.operands[0]) * size(node.operands[1]) * size(node.results[0]));
}

}  // namespace

std::optional<HostArray> Oracle::operator()(const ir::Graph& graph, ir::ValueId value) {
    if (std::exchange(graph_, &graph) != &graph) known_.clear();
    for (std::size_t i = 0; i < inputs_.size(); ++i) known_.emplace(graph.inputs()[i].value, inputs_[i]);
    // No recursion, because the chain behind a value may be as long as the model.
    std::set<ir::ValueId> needed;
    double work = work_;
    for (std::vector pending{value}; !pending.empty();) {
        const ir::ValueId next = pending.back();
        pending.pop_back();
        if (known_.contains(next) || !needed.insert(next).second) continue;
        const ir::Node& node = graph.producer(next);
        if (node.is<ir::Input>() || node.decision() != nullptr || !node.regions.empty() || node.results.size() != 1 ||
            !ir::fixed_shape(graph.type(next).shape)) {
            return std::nullopt;
        }
        work += work_of(graph, node);
        if (inputs_.empty() && work > limits::folded_elements) return std::nullopt;
        ir::NameCollector open;
        open.add(node);
        if (!open.names().empty()) return std::nullopt;
        pending.insert(pending.end(), node.operands.begin(), node.operands.end());
    }
    work_ = work;
    for (const ir::ValueId next : needed) {
        const ir::Node& node = graph.producer(next);
        std::vector<HostArray> operands;
        for (const ir::ValueId operand : node.operands) operands.push_back(known_.at(operand));
        known_.emplace(next, evaluate(graph, node, operands));
    }
    return known_.at(value);
}

ir::Oracle constant_oracle() {
    return [oracle = std::make_shared<Oracle>()](const ir::Graph& graph, ir::ValueId value) {
        return (*oracle)(graph, value);
    };
}

std::optional<std::vector<std::int64_t>> constant_indices(const ir::Graph& graph, ir::ValueId value) {
    constexpr std::int64_t most = 1 << 20;
    if (graph.type(value).dtype == u64 || element_count(graph.shape(value)) > most) return std::nullopt;
    const std::optional<HostArray> indices = Oracle()(graph, value);
    return indices ? std::optional(to_lanes<std::int64_t>(*indices)) : std::nullopt;
}

}  // namespace ferrule::reference
