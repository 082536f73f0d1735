#include "compiler/compile.hpp"

#include "compiler/assemble.hpp"
#include "compiler/budget.hpp"
#include "compiler/dense_forms.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/recurrence.hpp"
#include "compiler/segments.hpp"
#include "graph/bounds.hpp"
#include "graph/specialize.hpp"
#include "reference/oracle.hpp"

namespace ferrule::compiler {
namespace {

device::Plan compile_flat(ir::Graph current, std::span<const InputLayout> inputs, const Target& target,
                          WeightCache& weights) {
    const Precision precision = target.options.precision;
    if (precision == Precision::graph || precision == Precision::f32) current = multiply_integers_as_floats(current);
    const Solution solution = solve(fold_constants(erase_storage_types(current)), inputs, target);
    return assemble(solution.schedule, solution.jobs, solution.arena, target.backend, weights);
}

}  // namespace

device::Plan compile_plan(const ir::Graph& graph, std::span<const InputLayout> inputs, const Target& target,
                          WeightCache& weights) {
    std::vector<Shape> shapes;
    for (const InputLayout& input : inputs) shapes.push_back(input.shape);
    ir::Graph fixed = ir::unroll(find_recurrences(ir::specialize(graph, shapes, reference::constant_oracle()), target));
    require_static(fixed);
    const device::DenseForms dense_forms = count_dense_forms(fixed);
    device::Plan plan = compile_flat(std::move(fixed), inputs, target, weights);
    plan.dense_forms = dense_forms;
    return plan;
}

device::Plan compile_bounded_plan(const ir::Graph& graph, std::span<const InputLayout> inputs, const Target& target,
                                  WeightCache& weights) {
    std::vector<InputLayout> with_extents(inputs.begin(), inputs.end());
    with_extents.push_back({{ir::Bounds::max_entries}, {1}});
    return compile_flat(graph, with_extents, target, weights);
}

}  // namespace ferrule::compiler
