#include "compiler/assemble.hpp"

#include <algorithm>
#include <set>

#include "compiler/arena.hpp"

namespace ferrule::compiler {
namespace {

using Role = TensorInfo::Role;

/// One for each tensor, of which only temporaries take memory, and then one for each job's workspace.
std::vector<Lifetime> find_lifetimes(std::span<const Job> jobs, const Tensors& tensors) {
    std::vector<Lifetime> lifetimes(tensors.size());
    for (std::size_t step = 0; step < jobs.size(); ++step) {
        for (const Operand& operand : jobs[step].operands) {
            if (tensors[operand.tensor].role != Role::temporary) continue;
            if (operand.written) lifetimes[operand.tensor] = {tensors[operand.tensor].bytes, step, step};
            lifetimes[operand.tensor].last = step;
        }
        lifetimes.push_back({jobs[step].executable->workspace_bytes(), step, step});
    }
    return lifetimes;
}

std::vector<StepInfo> describe(std::span<const Job> jobs, const Tensors& tensors) {
    std::vector<StepInfo> descriptions;
    std::map<TensorId, std::size_t> writers;
    for (const Job& job : jobs) {
        StepInfo info{job.label.summary, job.label.sources, job.provider, job.variant, {}};
        std::set<std::size_t> predecessors;
        for (const Operand& operand : job.operands) {
            (operand.written ? info.bytes_written : info.bytes_read) += tensors[operand.tensor].bytes;
            if (writers.contains(operand.tensor)) predecessors.insert(writers[operand.tensor]);
            if (operand.written) writers[operand.tensor] = descriptions.size();
        }
        info.predecessors.assign(predecessors.begin(), predecessors.end());
        info.workspace_bytes = job.executable->workspace_bytes();
        descriptions.push_back(std::move(info));
    }
    return descriptions;
}

}  // namespace

device::Plan assemble(std::vector<Job> jobs, const Tensors& tensors, std::size_t arena_binding,
                      device::Backend& backend, WeightCache& weights) {
    const std::span<const Job> each_run =
        std::ranges::stable_partition(jobs, [&](const Job& job) { return job.computes_constants(tensors); });
    const std::span<const Job> once(jobs.data(), each_run.data());
    WeightLoader loader(once, tensors, backend, weights);
    const Arena arena = plan_arena(find_lifetimes(each_run, tensors));

    device::Plan plan;
    std::map<const device::Buffer*, std::size_t> weight_bindings;
    const auto locate = [&](const Operand& operand) -> device::Range {
        const TensorInfo& tensor = tensors[operand.tensor];
        if (tensor.role == Role::temporary) return {arena_binding, arena.offsets[operand.tensor], tensor.bytes};
        if (tensor.role != Role::constant) return {tensor.binding, 0, tensor.bytes};
        const std::shared_ptr<device::Buffer> buffer = loader.load(operand.tensor);
        const auto [entry, is_new] = weight_bindings.try_emplace(buffer.get(), arena_binding + 1 + plan.weights.size());
        if (is_new) {
            plan.weights.push_back({buffer, 0});
            plan.weight_bytes += tensor.bytes;
        }
        return {entry->second, 0, tensor.bytes};
    };
    for (const Job& job : each_run) {
        device::Step step = make_step(job, locate);
        step.workspace.binding = arena_binding;
        step.workspace.offset = arena.offsets[tensors.size() + plan.steps.size()];
        plan.steps.push_back(std::move(step));
    }
    plan.descriptions = describe(each_run, tensors);
    plan.temporary_bytes = arena.bytes;
    return plan;
}

}  // namespace ferrule::compiler
