#include "kernel/structured.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "base/text.hpp"

namespace ferrule::kernel {
namespace {

/// A guess, for a loop whose length depends on data.
constexpr double runs_of_a_loop = 32;

void add_slots(const Kernel& hook, std::vector<SlotUse>& slots) {
    for (const SlotUse& use : slots_used(hook)) {
        const auto place = std::ranges::lower_bound(slots, use.slot, {}, &SlotUse::slot);
        if (use.slot >= 0 && (place == slots.end() || place->slot != use.slot)) slots.insert(place, use);
    }
}

std::string text_of(const std::vector<Statement>& body) {
    return join(body, "", [](const Statement& s) -> std::string {
        switch (s.kind) {
        case Statement::Kind::compute: return fmt::format("{}  set {}\n", to_string(s.hook), join(s.targets, ", "));
        case Statement::Kind::branch:
            return fmt::format("if {}\n{}else\n{}end\n", s.condition, text_of(s.body), text_of(s.rest));
        case Statement::Kind::repeat: return fmt::format("repeat {}\n{}end\n", s.count, text_of(s.body));
        case Statement::Kind::loop:
            return fmt::format("loop\n{}while {}\n{}end\n", text_of(s.body), s.condition, text_of(s.rest));
        case Statement::Kind::barrier: break;
        }
        return "barrier\n";
    });
}

}  // namespace

void for_each_hook(const std::vector<Statement>& body, const std::function<void(const Kernel&, double)>& visit,
                   double runs) {
    for (const Statement& statement : body) {
        if (statement.kind == Statement::Kind::compute) visit(statement.hook, runs);
        double inside = runs;
        if (statement.kind == Statement::Kind::repeat) inside *= static_cast<double>(statement.count);
        if (statement.kind == Statement::Kind::loop) inside *= runs_of_a_loop;
        for_each_hook(statement.body, visit, inside);
        for_each_hook(statement.rest, visit, inside);
    }
}

std::vector<SlotUse> slots_used(const std::vector<Statement>& body) {
    std::vector<SlotUse> slots;
    for_each_hook(body, [&](const Kernel& hook, double /*runs*/) { add_slots(hook, slots); });
    return slots;
}

std::vector<SlotUse> slots_used(const Structured& kernel) {
    std::vector<SlotUse> slots = slots_used(kernel.body);
    for (const Kernel& preparation : kernel.preparations) add_slots(preparation, slots);
    return slots;
}

std::string to_string(const Structured& kernel) {
    std::string text = join(kernel.preparations, "", [](const Kernel& first) { return to_string(first); });
    text += fmt::format("over {} in tiles of {} with {}\n", ferrule::to_string(kernel.extents),
                        ferrule::to_string(kernel.tile()),
                        join(kernel.variables, ", ", [](DType type) { return std::string(to_string(type)); }));
    for (const auto& [type, count] : kernel.arrays) text += fmt::format("sharing {} {}\n", count, to_string(type));
    return text + text_of(kernel.body);
}

}  // namespace ferrule::kernel
