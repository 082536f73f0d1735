#include "kernel/patterns.hpp"

#include <algorithm>

#include "base/shape.hpp"

namespace ferrule::kernel {
namespace {

using Kind = Instruction::Kind;

/// `access` is a load or a store.
template <class Access>
std::optional<View> view_of(const Access& access, int rank) {
    if (!access.guard.always()) return std::nullopt;
    View view{access.slot, access.type, access.index.constant(), Shape(rank)};
    for (const Index::Term& term : access.index.terms()) {
        if (term.atom->kind != Atom::Kind::axis) return std::nullopt;
        view.strides[term.atom->number] = term.factor;
    }
    return view;
}

/// If `value` is `op` of an instruction of the given kind and something else, gives that instruction and moves `value`
/// on to the something else.
const Instruction* peel(const Kernel& hook, Id& value, Op op, Kind kind) {
    const Instruction& instruction = hook.code[value];
    if (instruction.kind != Kind::map || instruction.op != op) return nullptr;
    for (const int side : {0, 1}) {
        const Instruction& operand = hook.code[instruction.operand_ids[side]];
        if (operand.kind != kind) continue;
        value = instruction.operand_ids[1 - side];
        return &operand;
    }
    return nullptr;
}

bool is_per_channel(const View& view) {
    return view.strides.back() == 1 &&
           std::all_of(view.strides.begin(), view.strides.end() - 1, [](std::int64_t stride) { return stride == 0; });
}

}  // namespace

bool View::is_dense(const Shape& extents) const {
    return offset == 0 && same_addressing(extents, strides, dense_strides(extents));
}

std::optional<View> match_view(const Kernel& hook) {
    const Instruction& result = hook.code[hook.results[0]];
    return result.kind == Kind::load ? view_of(result, hook.rank()) : std::nullopt;
}

std::optional<View> match_view(const Store& store, int rank) {
    return view_of(store, rank);
}

std::optional<int> match_plain_input(const Contraction& problem) {
    const std::optional<View> view = problem.inputs.size() == 1 ? match_view(problem.inputs[0]) : std::nullopt;
    if (!view || !view->is_plain(problem.operand_type, problem.inputs[0].extents)) return std::nullopt;
    return view->slot;
}

std::optional<Epilogue> match_epilogue(const Kernel& hook) {
    const std::optional<View> destination =
        hook.stores.size() == 1 ? view_of(hook.stores[0], hook.rank()) : std::nullopt;
    if (!destination) return std::nullopt;
    Epilogue epilogue;
    epilogue.destination = *destination;
    Id value = hook.stores[0].value;
    if (const Instruction* bound = peel(hook, value, Op::min, Kind::constant))
        epilogue.highest = bound->constant.real();
    if (const Instruction* bound = peel(hook, value, Op::max, Kind::constant)) epilogue.lowest = bound->constant.real();
    while (const Instruction* load = peel(hook, value, Op::add, Kind::load)) {
        const std::optional<View> view = view_of(*load, hook.rank());
        if (!view) return std::nullopt;
        std::optional<View>& role = is_per_channel(*view) && !epilogue.bias ? epilogue.bias : epilogue.residual;
        if (role) return std::nullopt;
        role = view;
    }
    if (hook.code[value].kind != Kind::argument) return std::nullopt;
    return epilogue;
}

}  // namespace ferrule::kernel
