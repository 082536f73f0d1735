#include <algorithm>

#include "compiler/lowering/live.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/rewrite.hpp"
#include "reference/evaluate.hpp"

namespace ferrule::compiler {
namespace {

using ir::Graph;
using ir::Node;
using ir::ValueId;

bool is_small(const Graph& graph, ValueId value) {
    return element_count(graph.shape(value)) <= small_constant_size;
}

bool is_known(const Graph& graph, ValueId value) {
    const Node& node = graph.producer(value);
    if (!is_small(graph, value)) return false;
    return node.is<ir::Constant, ir::Iota>() || (node.is<ir::Broadcast>() && is_known(graph, node.operands[0]));
}

HostArray contents(const Graph& graph, ValueId value) {
    const Node& node = graph.producer(value);
    if (const auto* constant = node.as<ir::Constant>()) return constant->array;
    std::vector<HostArray> operands;
    operands.reserve(node.operands.size());
    for (const ValueId operand : node.operands) operands.push_back(contents(graph, operand));
    return reference::evaluate(graph, node, operands);
}

}  // namespace

Graph fold_constants(const Graph& graph) {
    return rewrite(graph, [](Graph& result, const Node& node) {
        const ValueId value = result.add(node)[0];
        // A broadcast, iota or lookup costs a kernel less than a table would. A traced kernel or a recurrence
        // may run for long.
        const bool folds = !node.is<ir::Constant, ir::Broadcast, ir::Iota, ir::Lookup, ir::Custom, ir::Recurrence>() &&
                           !has_open_extents(result, result.producer(value)) && is_small(result, value) &&
                           std::ranges::all_of(node.operands, [&](ValueId v) { return is_known(result, v); });
        return folds ? result.add(ir::Constant{contents(result, value)}, {}) : value;
    });
}

}  // namespace ferrule::compiler
