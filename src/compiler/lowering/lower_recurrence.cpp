#include "compiler/lowering/lower_recurrence.hpp"

#include "kernel/splice.hpp"

namespace ferrule::compiler {
namespace {

using kernel::Id;
using kernel::Kernel;

/// The hook with each load worked out from the node's operand, and each store sent to where its result is kept.
Kernel connect(TaskContext& task, const ir::Node& node, const Kernel& hook) {
    const auto locate = [&](ir::ValueId value, const kernel::Index& index) {
        return kernel::unflatten(index, task.graph.shape(value));
    };
    Emitter emitter(task, hook.extents);
    kernel::Builder& builder = emitter.builder();
    kernel::Splice splice(builder, hook, builder.axes());
    for (Id id = 0; id < std::ssize(hook.code); ++id) {
        const kernel::Instruction& source = hook.code[id];
        if (source.kind != kernel::Instruction::Kind::load) continue;
        const ir::ValueId operand = node.operands[source.slot];
        splice.bind(id, emitter.fetch(operand, locate(operand, source.index)));
    }
    for (const kernel::Store& store : hook.stores)
        emitter.store(node.results[0], locate(node.results[0], store.index), splice.value(store.value), store.guard);
    for (const Id result : hook.results) builder.result(splice.value(result));
    return std::move(emitter).finish();
}

}  // namespace

kernel::Recurrence lower_recurrence(TaskContext& task, const ir::Node& node) {
    kernel::Recurrence problem = *node.as<ir::Recurrence>()->problem;
    problem.constant_weights = task.fusion.is_constant[node.operands[slots_used(problem.weights)[0].slot]];
    for (Kernel* hook : {&problem.weights, &problem.start, &problem.cell}) *hook = connect(task, node, *hook);
    problem.packed_slot = static_cast<int>(task.slots.size());
    return problem;
}

}  // namespace ferrule::compiler
