#include "compiler/lowering/attention.hpp"

#include <algorithm>

#include "base/shape.hpp"
#include "kernel/splice.hpp"
#include "kernel/transform.hpp"

namespace ferrule::compiler {
namespace {

using kernel::Contraction;
using kernel::Coordinates;
using kernel::Id;
using kernel::Kernel;

/// The task's work, if it is a product of matrices that both change from run to run.
const Contraction* as_plain_product(const Task& task) {
    const auto* problem = std::get_if<Contraction>(&task.work);
    return problem != nullptr && problem->spatial.empty() && !problem->constant_weights ? problem : nullptr;
}

/// A value that one kernel would store, on its way to the next. It is not rounded to the stored type.
struct Handover {
    TensorId tensor = 0;
    kernel::Index index;
    Id value = 0;
};

/// Writes the three tasks' code between the two products as one hook. Their slots follow one another.
class Shares {
public:
    Shares(const Contraction& scores, std::vector<TensorId> slots)
        : slots_(std::move(slots)), builder_({scores.groups, scores.batch, scores.out_channels}, 1) {}

    /// Nothing unless each of the kernels reads just what the one before has stored at the same point.
    std::optional<Kernel> write(const Kernel& store_hook, const Kernel& rows, const Kernel& load_hook) && {
        const Coordinates at = builder_.axes();
        const Coordinates in_hooks{at[1], (at[0] * rows.extents.back()) + at[2]};
        Coordinates in_rows = kernel::unflatten((at[0] * store_hook.extents[0]) + at[1], rows.outer_extents());
        in_rows.push_back(at[2]);

        kernel::Splice first(builder_, store_hook, in_hooks);
        kernel::Splice second(builder_, rows, in_rows);
        kernel::Splice third(builder_, load_hook, in_hooks);
        if (!take(second, rows, in_rows, give(first, store_hook, in_hooks)) ||
            !take(third, load_hook, in_hooks, give(second, rows, in_rows))) {
            return std::nullopt;
        }
        builder_.set_live(rows.live.substitute(in_rows));
        builder_.result(third.value(load_hook.results[0]));
        return std::move(builder_).finish();
    }

private:
    Handover give(kernel::Splice& splice, const Kernel& source, const Coordinates& at) {
        const kernel::Store& store = source.stores[0];
        return {slots_[store.slot], store.index.substitute(at), splice.value(store.value)};
    }

    bool take(kernel::Splice& splice, const Kernel& source, const Coordinates& at, const Handover& handover) {
        for (Id id = 0; id < std::ssize(source.code); ++id) {
            const kernel::Instruction& load = source.code[id];
            if (load.kind != kernel::Instruction::Kind::load || slots_[load.slot] != handover.tensor) continue;
            if (depends_on_values(load) || load.index.substitute(at) != handover.index) return false;
            const Id zero = builder_.constant(Literal::of(load.type, 0));
            splice.bind(id, builder_.choose(load.guard.substitute(at), handover.value, zero));
        }
        return true;
    }

    std::vector<TensorId> slots_;
    kernel::Builder builder_;
};

/// The three tasks as one, if their spaces and their accesses agree.
std::optional<Task> join_three(const Task& first, const Task& second, const Task& third) {
    kernel::Attention problem{std::get<Contraction>(first.work), {}, std::get<Contraction>(third.work)};
    auto& [scores, shares, mixture] = problem;
    const auto& rows = std::get<Kernel>(second.work);
    if (scores.groups != mixture.groups || scores.output.extents != mixture.inputs[0].extents ||
        rows.extents.back() != scores.out_channels ||
        element_count(rows.extents) != element_count(scores.output.extents)) {
        return std::nullopt;
    }
    Task joined{Kernel{}, first.slots, {summarize(problem), first.label.sources}};
    const Kernel middle = joined.append(second)(rows);
    const auto shifted = joined.append(third);
    std::optional<Kernel> hook = Shares(scores, joined.slots).write(scores.output, middle, shifted(mixture.inputs[0]));
    if (!hook) return std::nullopt;
    shares = std::move(*hook);

    kernel::Builder sum(scores.output.extents);
    sum.result(sum.argument(0, scores.operand_type));
    scores.output = std::move(sum).finish();
    mixture.inputs.clear();
    mixture.weights = shifted(mixture.weights);
    mixture.output = shifted(mixture.output);
    scores.packed_slot = mixture.packed_slot = static_cast<int>(joined.slots.size());
    joined.work = std::move(problem);
    return joined;
}

/// The kernel of a task that could be the first or the second of the three, if it has one store.
const Kernel* storing_kernel(const Task& task) {
    const Contraction* product = as_plain_product(task);
    const Kernel* kernel = product != nullptr ? &product->output : std::get_if<Kernel>(&task.work);
    const bool fits = kernel != nullptr && kernel->stores.size() == 1 &&
                      kernel->row_rank == (product != nullptr ? 0 : 1) && !kernel->has(kernel::Instruction::Kind::scan);
    return fits ? kernel : nullptr;
}

/// For each tensor that is such a task's only result, and that just one other task reads, the task that writes it.
std::map<TensorId, std::size_t> find_writers(const std::vector<Task>& tasks, const Tensors& tensors) {
    const std::vector<int> users = count_users(tasks, tensors);
    std::map<TensorId, std::size_t> writers;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
        const Kernel* kernel = storing_kernel(tasks[i]);
        if (kernel == nullptr) continue;
        const TensorId tensor = tasks[i].slots[kernel->stores[0].slot];
        if (users[tensor] == 2 && tensors[tensor].role == TensorInfo::Role::temporary) writers[tensor] = i;
    }
    return writers;
}

/// A tensor that a hook of `reader` loads and that this kind of work writes for it alone, with the task that does.
template <class Work>
std::optional<std::pair<TensorId, std::size_t>> find_link(const std::vector<Task>& tasks, std::size_t reader,
                                                          const Kernel& hook,
                                                          const std::map<TensorId, std::size_t>& writers) {
    for (const kernel::SlotUse& use : slots_used(hook)) {
        const auto writer = writers.find(tasks[reader].slots[use.slot]);
        if (!use.written && writer != writers.end() && std::holds_alternative<Work>(tasks[writer->second].work))
            return *writer;
    }
    return std::nullopt;
}

}  // namespace

std::vector<Task> join_attention(std::vector<Task> tasks, Tensors& tensors, const Target& target) {
    const std::map<TensorId, std::size_t> writers = find_writers(tasks, tensors);
    std::vector<bool> is_joined(tasks.size());
    for (std::size_t last = 0; last < tasks.size(); ++last) {
        const Contraction* mixture = as_plain_product(tasks[last]);
        const auto shares = mixture ? find_link<Kernel>(tasks, last, mixture->inputs[0], writers) : std::nullopt;
        if (!shares) continue;
        const Task& rows = tasks[shares->second];
        const auto scores = find_link<Contraction>(tasks, shares->second, std::get<Kernel>(rows.work), writers);
        std::optional<Task> joined = scores ? join_three(tasks[scores->second], rows, tasks[last]) : std::nullopt;
        if (!joined) continue;
        const auto& problem = std::get<kernel::Attention>(joined->work);
        const auto reads_shares = [&](const kernel::SlotUse& use) { return joined->slots[use.slot] == shares->first; };
        const auto takes = [&](device::Provider& provider) { return !provider.propose_attention(problem).empty(); };
        if (std::ranges::any_of(slots_used(problem), reads_shares) || !is_taken(target, takes)) continue;
        for (const auto& [tensor, writer] : {*scores, *shares}) {
            tensors[tensor].bytes = 0;
            is_joined[writer] = true;
        }
        tasks[last] = std::move(*joined);
    }
    std::vector<Task> result;
    for (std::size_t i = 0; i < tasks.size(); ++i) {
        if (!is_joined[i]) result.push_back(std::move(tasks[i]));
    }
    return result;
}

}  // namespace ferrule::compiler
