#include "compiler/lowering/chains.hpp"

#include <algorithm>

#include "kernel/patterns.hpp"

namespace ferrule::compiler {
namespace {

using kernel::Chain;
using kernel::Contraction;
using kernel::Kernel;

/// The tensor that a contraction takes as its whole input, if it only mixes the channels at each point of it.
std::optional<TensorId> pointwise_input(const Task& task, const Contraction& problem) {
    const std::optional<kernel::View> view = match_view(problem.inputs[0]);
    const bool fits = problem.is_pointwise() && problem.groups == 1 && problem.constant_weights &&
                      problem.inputs.size() == 1 && problem.inputs[0].live.always() && view &&
                      view->is_dense(problem.inputs[0].extents);
    return fits ? std::optional(task.slots[view->slot]) : std::nullopt;
}

/// The one tensor that a store hook writes, if it writes it densely in the order of its own axes.
std::optional<TensorId> dense_output(const Task& task, const Kernel& hook) {
    if (hook.stores.size() != 1) return std::nullopt;
    const std::optional<kernel::View> view = match_view(hook.stores[0], hook.rank());
    return view && view->is_dense(hook.extents) ? std::optional(task.slots[view->slot]) : std::nullopt;
}

Chain chain_of(const Task& task) {
    if (const auto* problem = std::get_if<Contraction>(&task.work)) return {*problem};
    const auto* chain = std::get_if<Chain>(&task.work);
    return chain != nullptr ? *chain : Chain{};
}

/// The two tasks as one, if the second alone reads what the first writes. `users` counts the tasks on each tensor.
std::optional<Task> join_tasks(const Task& first, const Task& second, const Tensors& tensors,
                               const std::vector<int>& users) {
    const auto* next = std::get_if<Contraction>(&second.work);
    const std::optional<TensorId> link = next != nullptr ? pointwise_input(second, *next) : std::nullopt;
    if (!link || users[*link] != 2 || tensors[*link].role != TensorInfo::Role::temporary) return std::nullopt;
    Chain chain = chain_of(first);
    const auto reads_link = [&](const kernel::SlotUse& use) { return second.slots[use.slot] == *link; };
    if (chain.empty() || chain.back().groups != 1 || !chain.back().constant_weights ||
        chain.back().operand_type != next->operand_type || dense_output(first, chain.back().output) != link ||
        chain.back().output.extents != next->inputs[0].extents ||
        std::ranges::any_of(slots_used(next->output), reads_link)) {
        return std::nullopt;
    }
    Kernel& hook = chain.back().output;
    hook.results = {hook.stores[0].value};
    hook.stores.clear();

    Task joined{Chain{}, first.slots, first.label};
    chain.push_back(*next);
    chain.back().inputs.clear();
    const auto shifted = joined.append(second);
    chain.back().weights = shifted(next->weights);
    chain.back().output = shifted(next->output);
    for (Contraction& layer : chain) layer.packed_slot = static_cast<int>(joined.slots.size());
    joined.work = std::move(chain);
    joined.label.summary += ", " + second.label.summary;
    return joined;
}

}  // namespace

std::vector<Task> join_chains(std::vector<Task> tasks, Tensors& tensors, const Target& target) {
    const std::vector<int> users = count_users(tasks, tensors);
    std::vector<Task> result;
    for (Task& task : tasks) {
        std::optional<Task> joined = result.empty() ? std::nullopt : join_tasks(result.back(), task, tensors, users);
        const auto takes = [&](device::Provider& provider) {
            return !provider.propose_chain(std::get<Chain>(joined->work)).empty();
        };
        if (joined && is_taken(target, takes)) {
            tensors[pointwise_input(task, std::get<Contraction>(task.work)).value()].bytes = 0;
            result.back() = std::move(*joined);
        } else {
            result.push_back(std::move(task));
        }
    }
    return result;
}

}  // namespace ferrule::compiler
