#include "kernel/recurrence.hpp"

#include <fmt/core.h>

#include "kernel/builder.hpp"

namespace ferrule::kernel {

Id load_weight(Builder& builder, const Recurrence& problem, const Index& sum, const Index& term, const Guard& guard) {
    const Id weight = builder.splice(problem.weights, Coordinates{sum, term}, {}, guard)[0];
    return builder.choose(guard, weight, builder.constant(Literal::of(f32, 0)));
}

std::vector<SlotUse> slots_used(const Recurrence& problem) {
    return slots_used({&problem.cell, 1}, slots_used(problem.start));
}

std::string summarize(const Recurrence& layer) {
    return fmt::format("{} steps of {} gate{} on {} units", layer.steps, layer.gates, layer.gates == 1 ? "" : "s",
                       layer.units);
}

std::string to_string(const Recurrence& problem) {
    return fmt::format("{}, {} in slot {}, constant {}\nweights {}start {}cell {}", summarize(problem),
                       ferrule::to_string(problem.weight_type), problem.packed_slot, problem.constant_weights,
                       to_string(problem.weights), to_string(problem.start), to_string(problem.cell));
}

}  // namespace ferrule::kernel
