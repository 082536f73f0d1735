#include "compiler/compile.hpp"

#include "compiler/assemble.hpp"
#include "compiler/chains.hpp"
#include "compiler/dense_forms.hpp"
#include "compiler/formulas/decompose.hpp"
#include "compiler/layout.hpp"
#include "compiler/lower.hpp"
#include "compiler/passes.hpp"
#include "compiler/recurrence.hpp"
#include "compiler/segments.hpp"
#include "compiler/select.hpp"
#include "graph/bounds.hpp"
#include "graph/specialize.hpp"
#include "reference/oracle.hpp"

namespace ferrule::compiler {
namespace {

device::Plan compile_flat(ir::Graph current, std::span<const InputLayout> inputs, const Target& target,
                          WeightCache& weights) {
    const Precision precision = target.options.precision;
    if (precision == Precision::graph || precision == Precision::f32) current = multiply_integers_as_floats(current);
    current = decompose(fold_constants(erase_storage_types(current)));
    for (const auto pass : {simplify, share_duplicates, fold_scales, fold_constants, isolate_outputs})
        current = pass(current);

    const std::vector<Axes> layouts = choose_layouts(current, inputs);
    const Fusion fusion = fuse(current, layouts);
    Storage storage(current, fusion, layouts, inputs, target);
    std::vector<Task> tasks = lower(current, fusion, storage);

    Tensors tensors = storage.tensors();
    // Only now is it known how many extents the kernels read.
    if (current.bounds()) tensors[inputs.size() - 1].bytes = current.bounds()->table()->size() * size_of(i32);
    tasks = join_chains(std::move(tasks), tensors, target);
    std::vector<Job> jobs = select_kernels(tasks, tensors, target);
    device::Plan plan =
        assemble(std::move(jobs), tensors, inputs.size() + current.outputs().size(), target.backend, weights);
    for (const ir::NamedValue& output : current.outputs()) plan.output_shapes.push_back(current.shape(output.value));
    return plan;
}

}  // namespace

device::Plan compile_plan(const ir::Graph& graph, std::span<const InputLayout> inputs, const Target& target,
                          WeightCache& weights) {
    std::vector<Shape> shapes;
    for (const InputLayout& input : inputs) shapes.push_back(input.shape);
    ir::Graph fixed = ir::unroll(find_recurrences(ir::specialize(graph, shapes, reference::constant_value), target));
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
