#include "compiler/schedule.hpp"

#include <algorithm>

#include "kernel/transform.hpp"

namespace ferrule::compiler {

std::function<kernel::Kernel(const kernel::Kernel&)> Task::append(const Task& other) {
    const auto shift = static_cast<int>(slots.size());
    std::ranges::copy(other.slots, std::back_inserter(slots));
    for (const std::string& source : other.label.sources) {
        if (std::ranges::count(label.sources, source) == 0) label.sources.push_back(source);
    }
    return [shift](const kernel::Kernel& hook) { return renumber_slots(hook, [&](int slot) { return slot + shift; }); };
}

std::vector<int> count_users(const std::vector<Task>& tasks, const Tensors& tensors) {
    std::vector<int> users(tensors.size());
    for (const Task& task : tasks) {
        for (const TensorId tensor : task.slots) ++users[tensor];
    }
    return users;
}

bool Job::computes_constants(const Tensors& tensors) const {
    return std::ranges::all_of(
        operands, [&](const Operand& operand) { return tensors[operand.tensor].role == TensorInfo::Role::constant; });
}

device::Step make_step(const Job& job, const std::function<device::Range(const Operand&)>& locate) {
    device::Step step{job.executable, {}, {.bytes = job.executable->workspace_bytes(), .written = true}};
    for (const Operand& operand : job.operands) {
        step.arguments.resize(std::max<std::size_t>(step.arguments.size(), operand.slot + 1));
        step.arguments[operand.slot] = locate(operand);
        step.arguments[operand.slot].written = operand.written;
    }
    return step;
}

}  // namespace ferrule::compiler
