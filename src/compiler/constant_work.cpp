#include "compiler/constant_work.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/shape.hpp"
#include "base/text.hpp"

namespace ferrule::compiler {
namespace {

double operations_at(const Shape& extents, const kernel::Kernel& hook) {
    return static_cast<double>(element_count(extents)) * static_cast<double>(hook.code.size());
}

double operations_of(const kernel::Kernel& kernel) {
    return operations_at(kernel.extents, kernel);
}

double operations_of(const kernel::Contraction& problem) {
    return problem.operations() + operations_of(problem.output);
}

double operations_of(const kernel::Chain& chain) {
    double sum = 0;
    for (const kernel::Contraction& layer : chain) sum += operations_of(layer);
    return sum;
}

double operations_of(const kernel::Attention& problem) {
    return operations_of(problem.scores) + operations_of(problem.shares) + operations_of(problem.mixture);
}

double operations_of(const kernel::Structured& kernel) {
    double sum = 0;
    for_each_hook(kernel.body,
                  [&](const kernel::Kernel& hook, double runs) { sum += runs * operations_at(kernel.extents, hook); });
    return sum;
}

double operations_of(const kernel::Recurrence& layer) {
    return (2.0 * static_cast<double>(layer.steps * layer.batch) * static_cast<double>(layer.weight_count())) +
           operations_of(layer.cell);
}

}  // namespace

void require_modest_constants(const Schedule& schedule) {
    const auto is_constant = [&](TensorId id) {
        return schedule.tensors[id].role == TensorInfo::Role::constant && !schedule.tensors[id].compact;
    };
    double limit = limits::constant_operations;
    for (const TensorInfo& tensor : schedule.tensors) {
        if (tensor.contents) limit += limits::constant_operations_per_byte * static_cast<double>(tensor.bytes);
    }
    double total = 0;
    double most = 0;
    const Label* costliest = nullptr;
    for (const Task& task : schedule.tasks) {
        if (!std::ranges::all_of(task.slots, is_constant)) continue;
        const double operations = std::visit([](const auto& work) { return operations_of(work); }, task.work);
        total += operations;
        if (operations <= most) continue;
        most = operations;
        costliest = &task.label;
    }
    if (costliest == nullptr || total <= limit) return;
    fail<Unsupported>(
        "the graph's constants take {:.2g} operations to compute, past the limit of {:.2g}; the most are "
        "in node '{}'",
        total, limit, join(costliest->sources, "', '"));
}

}  // namespace ferrule::compiler
