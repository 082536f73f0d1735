#include "compiler/formulas/decompose.hpp"

#include "base/dtype.hpp"
#include "compiler/formulas/filter_gradient.hpp"
#include "compiler/formulas/flat_kernel.hpp"
#include "compiler/formulas/formula.hpp"
#include "compiler/formulas/scattering.hpp"
#include "compiler/formulas/sorting.hpp"
#include "compiler/passes/rewrite.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/movement.hpp"
#include "graph/procedure.hpp"
#include "ops/lowering.hpp"
#include "reference/oracle.hpp"

namespace ferrule::compiler {
namespace {

using namespace ops;
using ir::ValueId;

bool is_empty(const Value& x) {
    return ir::product(x.shape()) == 0;
}

Value decompose_sort(const ir::Sort& sort, const Value& x) {
    const Value rows = transpose(x, sort.axis, -1);
    Extents shape = rows.shape();
    shape.back() = sort.count;
    if (ir::product(shape) == 0) return transpose(full(x.graph(), i64, shape, 0), sort.axis, -1);
    const Value positions =
        sorted_positions(reshape(rows, {-1, rows.extent(-1)}), sort.descending, sort.count.evaluate({}));
    return transpose(reshape(positions, shape), sort.axis, -1);
}

Value decompose_scatter(const ir::Scatter& scatter, const Values& operands,
                        const std::optional<std::vector<std::int64_t>>& known, const Extents& unflattened) {
    const Value& x = operands[0];
    if (is_empty(x) || is_empty(operands[2])) return x;
    const Extents around_axis{ir::product(part(x.shape(), 0, scatter.axis)), -1,
                              ir::product(part(x.shape(), scatter.axis + 1, x.rank()))};
    const Value data = reshape(x, around_axis);
    const Value updates = reshape(operands[2], around_axis);
    const std::optional<Value> views =
        known ? scattered_as_views(data, *known, updates, scatter.op, unflattened) : std::nullopt;
    return reshape(views ? *views : scattered(data, reshape(operands[1], {-1}), updates, scatter.op), x.shape());
}

Values over_nothing(const Graph& graph, const ir::Custom& custom, const Values& operands) {
    const ir::Procedure& procedure = *custom.procedure;
    Values results;
    for (const ir::StatementId id : procedure.returned) {
        results.push_back(full(graph, procedure.statements[id].type, custom.space, 0));
    }
    results.insert(results.end(), operands.end() - procedure.written, operands.end());
    return results;
}

/// Nothing for a node that stays.
Formula formula_for(const ir::Graph& graph, const ir::Node& node) {
    if (const auto* filter = node.as<ir::FilterGradient>()) {
        return
            [filter](const Graph& /*graph*/, const Values& x) { return Values{filter_gradient(x[0], x[1], *filter)}; };
    }
    if (const auto* sort = node.as<ir::Sort>()) {
        return [sort](const Graph& /*graph*/, const Values& x) { return Values{decompose_sort(*sort, x[0])}; };
    }
    if (const auto* scatter = node.as<ir::Scatter>()) {
        const ir::Node& source = graph.producer(node.operands[0]);
        const Extents shape = graph.type(source.is<ir::Reshape>() ? source.operands[0] : node.operands[0]).shape;
        return [scatter, shape, known = reference::constant_indices(graph, node.operands[1])](const Graph& /*graph*/,
                                                                                              const Values& x) {
            return Values{decompose_scatter(*scatter, x, known, shape)};
        };
    }
    const auto* custom = node.as<ir::Custom>();
    if (custom == nullptr) return nullptr;
    if (ir::product(custom->space) == 0) {
        return [custom](const Graph& scratch, const Values& x) { return over_nothing(scratch, *custom, x); };
    }
    if (!is_better_as_graph(*custom)) return nullptr;
    return [custom](const Graph& scratch, const Values& x) { return as_graph(scratch, *custom, x); };
}

}  // namespace

ir::Graph decompose(const ir::Graph& graph) {
    return rewrite(graph, [&](ir::Graph& result, const ir::Node& node) {
        const Formula formula = formula_for(graph, graph.producer(node.results[0]));
        return formula ? add_formula(result, node, formula) : result.add(node);
    });
}

}  // namespace ferrule::compiler
