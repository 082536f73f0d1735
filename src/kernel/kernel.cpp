#include "kernel/kernel.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/text.hpp"

namespace ferrule::kernel {

using Kind = Instruction::Kind;

std::span<const Id> Instruction::operands() const {
    return {operand_ids.begin(), std::ranges::find(operand_ids, -1)};
}

bool Kernel::has(Kind kind) const {
    return std::ranges::any_of(code, [kind](const Instruction& instruction) { return instruction.kind == kind; });
}

std::vector<SlotUse> slots_used(const Kernel& kernel) {
    return slots_used({&kernel, 1}, {});
}

std::vector<SlotUse> slots_used(std::span<const Kernel> hooks, const std::vector<SlotUse>& others) {
    std::map<int, SlotUse> by_slot;
    const auto note = [&](int slot, DType type, bool written) {
        by_slot[slot] = {slot, type, written || by_slot[slot].written};
    };
    for (const SlotUse& use : others) note(use.slot, use.type, use.written);
    for (const Kernel& hook : hooks) {
        for (const Instruction& instruction : hook.code) {
            if (instruction.kind == Kind::load) note(instruction.slot, instruction.type, false);
        }
        for (const Store& store : hook.stores) note(store.slot, store.type, true);
        for_each_index(hook, [&](const Index& index) {
            if (index.reads_extents()) note(extents_slot, i32, false);
        });
    }
    std::vector<SlotUse> uses;
    uses.reserve(by_slot.size());
    for (const auto& [slot, use] : by_slot) uses.push_back(use);
    return uses;
}

void for_each_index(const Kernel& kernel, const std::function<void(const Index&)>& visit) {
    const auto visit_access = [&](const auto& access) {
        visit(access.index);
        std::ranges::for_each(access.guard.conditions(), visit);
    };
    std::ranges::for_each(kernel.code, visit_access);
    std::ranges::for_each(kernel.stores, visit_access);
    std::ranges::for_each(kernel.live.conditions(), visit);
}

void for_each_dependency(const Instruction& instruction, const std::function<void(Id)>& visit) {
    std::ranges::for_each(instruction.operands(), visit);
    const auto visit_atom = [&](const Atom& atom) {
        if (atom.kind == Atom::Kind::value) visit(static_cast<Id>(atom.number));
    };
    instruction.index.for_each_atom(visit_atom);
    for (const Index& condition : instruction.guard.conditions()) condition.for_each_atom(visit_atom);
}

namespace {

std::string names(std::span<const Id> ids) {
    return join(ids, ", ", [](Id id) { return fmt::format("v{}", id); });
}

std::string element(int slot, const Index& index, const Guard& guard) {
    return fmt::format("b{}[{}]{}", slot, to_string(index), guard.always() ? "" : " if " + to_string(guard));
}

std::string expression(const Instruction& instruction) {
    std::string call = fmt::format("{}({})", to_string(instruction.op), names(instruction.operands()));
    switch (instruction.kind) {
    case Kind::constant: return to_string(instruction.constant);
    case Kind::index: return to_string(instruction.index);
    case Kind::condition: return to_string(instruction.guard);
    case Kind::argument: return fmt::format("argument {}", instruction.slot);
    case Kind::load: return element(instruction.slot, instruction.index, instruction.guard);
    case Kind::reduce: return "reduce " + call;
    case Kind::scan: return "scan " + call;
    case Kind::map: break;
    }
    return call;
}

}  // namespace

bool depends_on_values(const Instruction& load) {
    bool depends = false;
    for_each_dependency(load, [&](Id /*id*/) { depends = true; });
    return depends;
}

std::string to_string(const Kernel& kernel) {
    std::string text = fmt::format("for {} row {}\n", ferrule::to_string(kernel.outer_extents()),
                                   ferrule::to_string(kernel.row_extents()));
    if (!kernel.live.always()) text += fmt::format("  live if {}\n", to_string(kernel.live));
    Id id = 0;
    for (const Instruction& instruction : kernel.code) {
        text += fmt::format("  v{}: {} = {}\n", id++, to_string(instruction.type), expression(instruction));
    }
    for (const Store& store : kernel.stores) {
        text += fmt::format("  store {} v{} to {}\n", to_string(store.type), store.value,
                            element(store.slot, store.index, store.guard));
    }
    return kernel.results.empty() ? text : fmt::format("{}  give {}\n", text, names(kernel.results));
}

}  // namespace ferrule::kernel
