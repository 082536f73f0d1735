#include "compiler/selection/precedents.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "compiler/passes/passes.hpp"

namespace ferrule::compiler {
namespace {

/// The cost models are no better than this.
constexpr double max_ratio = 1.5;

/// What stays the same in a contraction with constant weights when the input's size changes.
std::optional<std::string> layer_of(const Task& task, const Tensors& tensors) {
    const auto* problem = std::get_if<kernel::Contraction>(&task.work);
    if (problem == nullptr || !problem->constant_weights) return std::nullopt;
    std::string layer = ferrule::to_string(problem->weights.extents);
    for (const kernel::SlotUse& use : slots_used(problem->weights)) {
        // A small constant may have been folded for this plan alone, so its address says nothing.
        const std::optional<HostArray>& contents = tensors[task.slots[use.slot]].contents;
        if (contents && contents->size() > small_constant_size)
            layer += fmt::format(" at {}", static_cast<const void*>(contents->bytes().data()));
    }
    return layer;
}

std::string packing_of(const Route& route) {
    return route.stages[0].runs_once ? formula_of(route.stages[0]) : "";
}

}  // namespace

std::ptrdiff_t follow_precedent(const Precedents& precedents, const Task& task, const Tensors& tensors,
                                std::span<const Route> routes) {
    const std::optional<std::string> layer = layer_of(task, tensors);
    const auto found = layer ? precedents.find(*layer) : precedents.end();
    if (found == precedents.end()) return 0;
    for (std::ptrdiff_t i = 0; i < std::ssize(routes); ++i) {
        if (routes[i].estimated_seconds > max_ratio * routes[0].estimated_seconds) break;
        if (found->second.contains(packing_of(routes[i]))) return i;
    }
    return 0;
}

void set_precedent(Precedents& precedents, const Task& task, const Tensors& tensors, const Route& winner) {
    if (const std::optional<std::string> layer = layer_of(task, tensors)) precedents[*layer].insert(packing_of(winner));
}

}  // namespace ferrule::compiler
