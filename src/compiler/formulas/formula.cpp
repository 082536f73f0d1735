#include "compiler/formulas/formula.hpp"

#include "graph/specialize.hpp"
#include "ops/graph_access.hpp"

namespace ferrule::compiler {

std::vector<ir::ValueId> add_formula(ir::Graph& graph, const ir::Node& node, const Formula& formula) {
    Graph scratch;
    std::vector<Value> operands;
    std::vector<Shape> shapes;
    for (const ir::ValueId operand : node.operands) {
        const ir::Type& type = graph.type(operand);
        operands.push_back(scratch.input(std::to_string(operands.size()), type.dtype, type.shape));
        shapes.push_back(graph.shape(operand));
    }
    int count = 0;
    for (const Value& result : formula(scratch, operands)) scratch.output(std::to_string(count++), result);
    const ir::Graph body = ir::specialize(detail::GraphAccess::state(scratch)->graph, shapes);

    // The inputs are the body's first values, and every value is numbered in the order of its making.
    std::vector<ir::ValueId> copies = node.operands;
    for (ir::Node copy : body.nodes()) {
        if (copy.is<ir::Input>()) continue;
        for (ir::ValueId& operand : copy.operands) operand = copies[operand];
        copy.source = node.source;
        for (const ir::ValueId result : graph.add(std::move(copy))) copies.push_back(result);
    }
    std::vector<ir::ValueId> results;
    for (const ir::NamedValue& output : body.outputs()) results.push_back(copies[output.value]);
    return results;
}

}  // namespace ferrule::compiler
