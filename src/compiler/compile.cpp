#include "compiler/compile.hpp"

#include "compiler/assemble.hpp"
#include "compiler/chains.hpp"
#include "compiler/decompose.hpp"
#include "compiler/layout.hpp"
#include "compiler/lower.hpp"
#include "compiler/passes.hpp"
#include "compiler/segments.hpp"
#include "compiler/select.hpp"
#include "graph/specialize.hpp"
#include "reference/oracle.hpp"

namespace ferrule::compiler {

device::Plan compile_plan(const ir::Graph& graph, std::span<const InputLayout> inputs, const Target& target,
                          WeightCache& weights) {
    std::vector<Shape> shapes;
    for (const InputLayout& input : inputs) shapes.push_back(input.shape);
    ir::Graph current = ir::unroll(ir::specialize(graph, shapes, reference::constant_value));
    require_static(current);
    for (const auto pass : {erase_storage_types, fold_constants, decompose, simplify, share_duplicates, fold_scales,
                            fold_constants, isolate_outputs})
        current = pass(current);

    const std::vector<Axes> layouts = choose_layouts(current, inputs);
    const Fusion fusion = fuse(current, layouts);
    Storage storage(current, fusion, layouts, inputs, target);
    std::vector<Task> tasks = lower(current, fusion, storage);

    Tensors tensors = storage.tensors();
    tasks = join_chains(std::move(tasks), tensors, target);
    std::vector<Job> jobs = select_kernels(tasks, tensors, target);
    device::Plan plan =
        assemble(std::move(jobs), tensors, inputs.size() + current.outputs().size(), target.backend, weights);
    for (const ir::NamedValue& output : current.outputs()) plan.output_shapes.push_back(current.shape(output.value));
    return plan;
}

}  // namespace ferrule::compiler
