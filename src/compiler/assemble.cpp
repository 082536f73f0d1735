#include "compiler/assemble.hpp"

#include <set>

#include <fmt/core.h>

namespace ferrule::compiler {
namespace {

using Role = TensorInfo::Role;

/// One job in one tile.
struct Turn {
    std::size_t job = 0;
    /// Null if the job runs once.
    const Repetition* repetition = nullptr;
    std::size_t tile = 0;

    TensorId tensor_for(TensorId named) const {
        if (repetition == nullptr || (repetition->count - tile) % 2 == 1) return named;
        for (const auto& [one, other] : repetition->alternating) {
            if (named == one || named == other) return named == one ? other : one;
        }
        return named;
    }
};

/// The jobs of each run, in their order.
std::vector<Turn> list_turns(std::span<const Job> jobs, const Schedule& schedule) {
    std::vector<Turn> turns;
    std::size_t next = 0;
    const auto take_until = [&](std::size_t task) {
        std::vector<std::size_t> taken;
        for (; next < jobs.size() && jobs[next].task < task; ++next) {
            if (!jobs[next].computes_constants(schedule.tensors)) taken.push_back(next);
        }
        return taken;
    };
    for (const Repetition& repetition : schedule.repetitions) {
        for (const std::size_t job : take_until(repetition.first_task)) turns.push_back({job});
        const std::vector<std::size_t> body = take_until(repetition.end_task);
        for (std::size_t tile = 0; tile < repetition.count; ++tile) {
            for (const std::size_t job : body) turns.push_back({job, &repetition, tile});
        }
    }
    for (const std::size_t job : take_until(schedule.tasks.size())) turns.push_back({job});
    return turns;
}

std::vector<StepInfo> describe(std::span<const Turn> turns, std::span<const Job> jobs, const Tensors& tensors) {
    std::vector<StepInfo> descriptions;
    std::map<TensorId, std::size_t> writers;
    for (const Turn& turn : turns) {
        const Job& job = jobs[turn.job];
        StepInfo info{job.label.summary, job.label.sources, job.provider, job.variant, {}};
        std::set<std::size_t> predecessors;
        for (const Operand& operand : job.operands) {
            const TensorId tensor = turn.tensor_for(operand.tensor);
            (operand.written ? info.bytes_written : info.bytes_read) += tensors[tensor].bytes;
            if (writers.contains(tensor)) predecessors.insert(writers[tensor]);
            if (operand.written) writers[tensor] = descriptions.size();
        }
        info.predecessors.assign(predecessors.begin(), predecessors.end());
        info.workspace_bytes = job.executable->workspace_bytes();
        if (turn.repetition != nullptr)
            info.summary += fmt::format(" (tile {} of {})", turn.tile + 1, turn.repetition->count);
        descriptions.push_back(std::move(info));
    }
    return descriptions;
}

}  // namespace

device::Plan assemble(const Schedule& schedule, std::span<const Job> jobs, const Arena& arena, device::Backend& backend,
                      WeightCache& weights) {
    const Tensors& tensors = schedule.tensors;
    const std::size_t arena_binding = schedule.port_count;
    WeightLoader loader(jobs, tensors, backend, weights);

    device::Plan plan;
    std::map<const device::Buffer*, std::size_t> weight_bindings;
    const auto locate = [&](TensorId id) -> device::Range {
        const TensorInfo& tensor = tensors[id];
        if (tensor.role == Role::temporary) return {arena_binding, arena.offsets[id], tensor.bytes};
        if (tensor.role != Role::constant) return {tensor.binding, 0, tensor.bytes};
        const std::shared_ptr<device::Buffer> buffer = loader.load(id);
        const auto [entry, is_new] = weight_bindings.try_emplace(buffer.get(), arena_binding + 1 + plan.weights.size());
        if (is_new) {
            plan.weights.push_back({buffer, 0});
            plan.weight_bytes += tensor.bytes;
        }
        return {entry->second, 0, tensor.bytes};
    };
    const std::vector<Turn> turns = list_turns(jobs, schedule);
    for (const Turn& turn : turns) {
        device::Step step = make_step(jobs[turn.job], [&](const Operand& operand) {
            device::Range range = locate(turn.tensor_for(operand.tensor));
            if (turn.repetition != nullptr && operand.tensor == turn.repetition->table) {
                range.bytes /= turn.repetition->count;
                range.offset = turn.tile * range.bytes;
            }
            return range;
        });
        step.workspace.binding = arena_binding;
        step.workspace.offset = arena.offsets[tensors.size() + turn.job];
        plan.steps.push_back(std::move(step));
    }
    plan.descriptions = describe(turns, jobs, tensors);
    plan.output_shapes = schedule.output_shapes;
    plan.temporary_bytes = arena.bytes;
    return plan;
}

}  // namespace ferrule::compiler
