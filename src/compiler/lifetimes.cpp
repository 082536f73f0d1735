#include "compiler/lifetimes.hpp"

#include <algorithm>

namespace ferrule::compiler {
namespace {

void note_use(std::vector<Lifetime>& lifetimes, const Tensors& tensors, TensorId tensor, std::size_t step,
              bool is_filler = false) {
    if (tensors[tensor].role != TensorInfo::Role::temporary) return;
    if (lifetimes[tensor].bytes == 0) lifetimes[tensor] = {tensors[tensor].bytes, step, step, is_filler};
    lifetimes[tensor].last = std::max(lifetimes[tensor].last, step);
}

Lifetime workspace_of(const Job& job, const Tensors& tensors, std::size_t step, bool is_filler) {
    return {job.computes_constants(tensors) ? 0 : job.executable->workspace_bytes(), step, step, is_filler};
}

/// What is not written and read by one tile alone lasts through all of them.
void outlast(std::vector<Lifetime>& lifetimes, const Repetition& repetition) {
    const std::size_t first = repetition.first_task;
    const std::size_t last = repetition.end_task - 1;
    const auto extend = [&](Lifetime& block) {
        block.first = std::min(block.first, first);
        block.last = std::max(block.last, last);
    };
    for (Lifetime& block : lifetimes) {
        const bool meets = block.first <= last && block.last >= first;
        if (meets && (block.first < first || block.last > last)) extend(block);
    }
    for (const auto& [one, other] : repetition.alternating) {
        extend(lifetimes[one]);
        extend(lifetimes[other]);
    }
}

}  // namespace

std::vector<Lifetime> lifetimes_by_job(const Tensors& tensors, std::span<const Job> jobs) {
    std::vector<Lifetime> lifetimes(tensors.size());
    for (std::size_t step = 0; step < jobs.size(); ++step) {
        for (const Operand& operand : jobs[step].operands) note_use(lifetimes, tensors, operand.tensor, step);
        lifetimes.push_back(workspace_of(jobs[step], tensors, step, false));
    }
    return lifetimes;
}

std::vector<Lifetime> lifetimes_by_task(const Schedule& schedule, std::span<const Job> jobs) {
    const Tensors& tensors = schedule.tensors;
    std::vector<Lifetime> lifetimes(tensors.size());
    for (std::size_t task = 0; task < schedule.tasks.size(); ++task) {
        for (const TensorId tensor : schedule.tasks[task].slots) note_use(lifetimes, tensors, tensor, task);
    }
    for (const Repetition& repetition : schedule.repetitions) outlast(lifetimes, repetition);
    for (const Job& job : jobs) {
        for (const Operand& operand : job.operands) note_use(lifetimes, tensors, operand.tensor, job.task, true);
        lifetimes.push_back(workspace_of(job, tensors, job.task, true));
    }
    return lifetimes;
}

}  // namespace ferrule::compiler
