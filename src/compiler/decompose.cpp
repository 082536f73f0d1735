#include "compiler/decompose.hpp"

#include <map>

#include "base/dtype.hpp"
#include "compiler/formula.hpp"
#include "compiler/rewrite.hpp"
#include "compiler/scattering.hpp"
#include "compiler/sorting.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/movement.hpp"
#include "ops/lowering.hpp"
#include "reference/evaluate.hpp"
#include "reference/lanes.hpp"

namespace ferrule::compiler {
namespace {

using namespace ops;
using ir::ValueId;

/// Constant indices up to this many are worked out on the host, to see whether they are regular.
constexpr std::int64_t max_examined_indices = 1 << 20;

bool is_empty(const Value& x) {
    return ir::product(x.shape()) == 0;
}

HostArray evaluate_constant(const ir::Graph& graph, ValueId value, std::map<ValueId, HostArray>& known) {
    if (const auto found = known.find(value); found != known.end()) return found->second;
    const ir::Node& node = graph.producer(value);
    std::vector<HostArray> operands;
    operands.reserve(node.operands.size());
    for (const ValueId operand : node.operands) operands.push_back(evaluate_constant(graph, operand, known));
    return known.emplace(value, reference::evaluate(graph, node, operands)).first->second;
}

std::optional<std::vector<std::int64_t>> known_indices(const ir::Graph& graph, ValueId value, bool is_constant) {
    if (!is_constant || graph.type(value).dtype == u64 || element_count(graph.shape(value)) > max_examined_indices) {
        return std::nullopt;
    }
    std::map<ValueId, HostArray> known;
    return reference::to_lanes<std::int64_t>(evaluate_constant(graph, value, known));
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
                        const std::optional<std::vector<std::int64_t>>& known) {
    const Value& x = operands[0];
    if (is_empty(x) || is_empty(operands[2])) return x;
    const Extents around_axis{ir::product(part(x.shape(), 0, scatter.axis)), -1,
                              ir::product(part(x.shape(), scatter.axis + 1, x.rank()))};
    const Value data = reshape(x, around_axis);
    const Value updates = reshape(operands[2], around_axis);
    const std::optional<Value> views = known ? scattered_as_views(data, *known, updates, scatter.op) : std::nullopt;
    return reshape(views ? *views : scattered(data, reshape(operands[1], {-1}), updates, scatter.op), x.shape());
}

}  // namespace

ir::Graph decompose(const ir::Graph& graph) {
    const std::vector<bool> constant = find_constants(graph);
    return rewrite(graph, [&](ir::Graph& result, const ir::Node& node) {
        if (const auto* sort = node.as<ir::Sort>()) {
            return add_formula(result, node, [&](const Values& x) { return decompose_sort(*sort, x[0]); });
        }
        if (const auto* scatter = node.as<ir::Scatter>()) {
            const ValueId indices = graph.producer(node.results[0]).operands[1];
            const auto known = known_indices(graph, indices, constant[indices]);
            return add_formula(result, node, [&](const Values& x) { return decompose_scatter(*scatter, x, known); });
        }
        return result.add(node)[0];
    });
}

}  // namespace ferrule::compiler
