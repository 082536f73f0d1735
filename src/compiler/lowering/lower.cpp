#include "compiler/lowering/lower.hpp"

#include <algorithm>

#include "base/shape.hpp"
#include "base/text.hpp"
#include "compiler/lowering/emitter.hpp"
#include "compiler/lowering/live.hpp"
#include "compiler/lowering/lower_custom.hpp"
#include "compiler/lowering/lower_recurrence.hpp"

namespace ferrule::compiler {
namespace {

using ir::ValueId;
using kernel::Contraction;
using kernel::Coordinates;
using kernel::Kernel;

/// The space of a hook, and how a point of it maps to the coordinates of a value.
struct HookSpace {
    Shape extents;
    std::function<Coordinates(const Coordinates&)> to_logical;
};

HookSpace channels_last(Shape shape) {
    std::rotate(shape.begin() + 1, shape.begin() + 2, shape.end());
    return {shape, [](Coordinates at) {
                std::rotate(at.begin() + 1, at.end() - 1, at.end());
                return at;
            }};
}

/// [stack..., rows..., columns] as (rows, stack * columns).
HookSpace side_by_side(const Shape& shape, std::size_t stack_rank) {
    const Shape stack(shape.begin(), shape.begin() + static_cast<std::ptrdiff_t>(stack_rank));
    const Shape rows(shape.begin() + std::ssize(stack), shape.end() - 1);
    const std::int64_t columns = shape.back();
    return {{element_count(rows), element_count(stack) * columns}, [=](const Coordinates& at) {
                Coordinates logical = kernel::unflatten(at[1] / columns, stack);
                std::ranges::copy(kernel::unflatten(at[0], rows), std::back_inserter(logical));
                logical.push_back(at[1] % columns);
                return logical;
            }};
}

HookSpace transposed(const HookSpace& space) {
    return {{space.extents[1], space.extents[0]},
            [=](const Coordinates& at) { return space.to_logical({at[1], at[0]}); }};
}

/// Past the call's extents, the hook gives 0 along `summed`, and is not live along `ending`.
Kernel load_hook(TaskContext& task, ValueId value, const HookSpace& space, const Axes& summed = {},
                 const Axes& ending = {}) {
    Emitter emitter(task, space.extents);
    kernel::Builder& builder = emitter.builder();
    const Coordinates at = space.to_logical(builder.axes());
    const kernel::Guard counts = is_live(task.graph, value, at, summed);
    const kernel::Id element = emitter.fetch(value, at, counts);
    builder.result(builder.choose(counts, element, builder.constant(Literal::of(builder.type_of(element), 0))));
    builder.set_live(is_live(task.graph, value, at, ending));
    return std::move(emitter).finish();
}

/// Computes a group at one point of its space, which is live where the call needs it.
void compute_group(TaskContext& task, Emitter& emitter, std::size_t index, const Coordinates& point) {
    emitter.compute(index, point);
    const Group& group = task.fusion.groups[index];
    if (group.constant) return;
    // A condition on a row of one point would pass for one on the outer axes, and skip the totals.
    Axes axes = all_axes(point.size());
    std::erase_if(axes, [&](int axis) { return group.space[axis] == 1; });
    emitter.builder().set_live(is_live(task.graph, group.domain, point, axes));
}

Kernel store_hook(TaskContext& task, std::size_t group, const HookSpace& space) {
    Emitter emitter(task, space.extents);
    compute_group(task, emitter, group, space.to_logical(emitter.builder().axes()));
    return std::move(emitter).finish();
}

/// The operands of an inlined concatenation along the channels, or else the value itself.
std::vector<ValueId> channel_parts(TaskContext& task, ValueId value) {
    const ir::Node& node = task.graph.producer(value);
    const auto* concat = node.as<ir::Concat>();
    if (concat == nullptr || concat->axis != 1 || task.fusion.is_member[value]) return {value};
    const auto has_open_channels = [&](ValueId part) { return is_open(task.graph, task.graph.type(part).shape[1]); };
    if (std::ranges::any_of(node.operands, has_open_channels)) return {value};
    task.computed.insert(value);
    return node.operands;
}

Contraction lower_conv(TaskContext& task, std::size_t group, const ir::Node& node, const ir::Conv& conv) {
    const Shape input = task.graph.shape(node.operands[0]);
    const Shape weights = task.graph.shape(node.operands[1]);
    const Shape output = task.graph.shape(node.results[0]);
    Contraction problem;
    problem.groups = conv.groups;
    problem.batch = input[0];
    problem.in_channels = weights[1];
    problem.out_channels = weights[0] / conv.groups;
    // Even a window that no live output takes past the edge needs one: a fast algorithm mixes neighbouring windows.
    Axes edges;
    for (std::size_t i = 0; i < conv.strides.size(); ++i) {
        if (weights[i + 2] > 1 || conv.pad_after[i] != 0) edges.push_back(static_cast<int>(i) + 2);
        problem.spatial.push_back({input[i + 2], output[i + 2], weights[i + 2], conv.strides[i], conv.dilations[i],
                                   conv.pad_before[i].evaluate({})});
    }
    for (const ValueId part :
         conv.groups == 1 ? channel_parts(task, node.operands[0]) : std::vector{node.operands[0]}) {
        problem.inputs.push_back(load_hook(task, part, channels_last(task.graph.shape(part)), {}, edges));
    }
    problem.weights = load_hook(task, node.operands[1], channels_last(weights));
    problem.output = store_hook(task, group, channels_last(output));
    return problem;
}

Contraction lower_matmul(TaskContext& task, std::size_t group, const ir::Node& node) {
    const Shape left = task.graph.shape(node.operands[0]);
    const Shape right = task.graph.shape(node.operands[1]);
    const std::size_t stack_rank = right.size() - 2;
    Contraction problem;
    problem.in_channels = left.back();
    problem.out_channels = right.back();
    problem.groups = element_count(right) / (problem.in_channels * problem.out_channels);
    problem.inputs = {
        load_hook(task, node.operands[0], side_by_side(left, stack_rank), {static_cast<int>(left.size()) - 1})};
    const auto depth = static_cast<int>(stack_rank);
    Axes others = all_axes(right.size());
    std::erase(others, depth);
    problem.weights = load_hook(task, node.operands[1], transposed(side_by_side(right, stack_rank)), {depth}, others);
    problem.output = store_hook(task, group, side_by_side(task.graph.shape(node.results[0]), stack_rank));
    problem.batch = problem.output.extents[0];
    return problem;
}

Contraction lower_contraction(TaskContext& task, std::size_t group, const ir::Node& node) {
    const auto* conv = node.as<ir::Conv>();
    Contraction problem = conv != nullptr ? lower_conv(task, group, node, *conv) : lower_matmul(task, group, node);
    const DType stated = task.graph.type(node.results[0]).dtype;
    problem.operand_type = task.storage.operand_type(node, stated);
    problem.allow_bf16 = problem.operand_type == f32 && task.storage.allows_bf16(node, stated);
    problem.allow_tf32 = problem.operand_type == f32 && task.storage.allows_tf32(node);
    problem.constant_weights = task.fusion.is_constant[node.operands[1]];
    problem.packed_slot = static_cast<int>(task.slots.size());
    return problem;
}

Kernel lower_kernel(TaskContext& task, std::size_t index) {
    const Group& group = task.fusion.groups[index];
    Axes order = group.order;
    std::ranges::stable_partition(order, [&](int axis) { return !std::ranges::binary_search(group.row, axis); });
    Emitter emitter(task, permuted(group.space, order), static_cast<int>(group.row.size()));
    compute_group(task, emitter, index, permuted(emitter.builder().axes(), inverse(order)));
    return std::move(emitter).finish();
}

void add_once(std::vector<std::string>& list, std::string_view item) {
    if (!item.empty() && std::ranges::find(list, item) == list.end()) list.emplace_back(item);
}

Label describe(const TaskContext& task, const Contraction* problem) {
    Label label;
    std::vector<std::string> work;
    for (const ValueId value : task.computed) {
        const ir::Node& node = task.graph.producer(value);
        add_once(label.sources, node.source);
        if (!node.is<ir::Reshape, ir::Permute, ir::Broadcast, ir::Conv, ir::Matmul>())
            add_once(work, name_of(node.primitive));
    }
    if (problem != nullptr) work.insert(work.begin(), summarize(*problem) + (work.empty() ? "" : " +"));
    label.summary = work.empty() ? "copy" : join(work, " ");
    return label;
}

Task lower_group(TaskContext task, std::size_t group) {
    const ir::Node& leader = task.graph.producer(task.fusion.groups[group].leader);
    if (task.graph.bounds() && !task.fusion.groups[group].constant) {
        static_assert(kernel::extents_slot == 0);
        task.slots.push_back(task.storage.place(task.graph.inputs().back().value).tensor);
    }
    Task result;
    if (leader.is<ir::Conv, ir::Matmul>()) {
        result.work = lower_contraction(task, group, leader);
    } else if (leader.is<ir::Custom>()) {
        result.work = lower_custom(task, group);
    } else if (leader.is<ir::Recurrence>()) {
        result.work = lower_recurrence(task, leader);
    } else {
        result.work = lower_kernel(task, group);
    }
    result.label = describe(task, std::get_if<Contraction>(&result.work));
    if (const auto* layer = std::get_if<kernel::Recurrence>(&result.work))
        result.label = {summarize(*layer), {leader.source}};
    result.slots = std::move(task.slots);
    return result;
}

}  // namespace

std::vector<Task> lower(const ir::Graph& graph, const Fusion& fusion, Storage& storage) {
    // Readers come first, so that each group knows which of its members to store.
    std::vector<Task> tasks;
    for (const bool constant : {false, true}) {
        for (std::size_t index = fusion.groups.size(); index-- > 0;) {
            const Group& group = fusion.groups[index];
            const bool needed = std::ranges::any_of(group.members, [&](ValueId v) { return storage.is_needed(v); });
            if (needed && group.constant == constant) tasks.push_back(lower_group({graph, fusion, storage}, index));
        }
    }
    std::ranges::reverse(tasks);
    return tasks;
}

}  // namespace ferrule::compiler
