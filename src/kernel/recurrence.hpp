#pragma once

#include <string>
#include <vector>

#include "kernel/kernel.hpp"

namespace ferrule::kernel {

/// All steps of a recurrent layer, such as an LSTM, as one problem. Units meet only in the sums:
///
///     sum(gate, b, unit) = Σ first state(b, k) * weights(gate * units + unit, k)
///
/// The hooks share one numbering of buffers, and may be called only at points inside their space.
struct Recurrence {
    std::int64_t steps = 1;
    std::int64_t batch = 1;
    std::int64_t units = 1;
    /// The sums that each unit takes in a step, and the values that it carries to the next.
    int gates = 1;
    int states = 1;
    /// What the weights may be rounded to. Sums and states are f32.
    DType weight_type = f32;

    /// A load hook over (gates * units, units).
    Kernel weights{};
    /// A load hook over (1, batch, units) that gives the states before the first step.
    Kernel start{};
    /// Over (steps, batch, units). From the sums and then the states it gives the next states, and it stores.
    Kernel cell{};
    /// These mean what they do in a `Contraction`.
    bool constant_weights = false;
    int packed_slot = 0;

    std::int64_t weight_count() const { return gates * units * units; }
};

class Builder;

/// Adds code that reads the weight of one term of one sum, or gives 0 where `guard` does not hold.
Id load_weight(Builder& builder, const Recurrence& problem, const Index& sum, const Index& term, const Guard& guard);

/// The buffers that `start` and `cell` touch, in the order of their slots.
std::vector<SlotUse> slots_used(const Recurrence& problem);

/// A few words for people, such as "100 steps of 4 gates on 256 units".
std::string summarize(const Recurrence& layer);
/// The whole problem as text. It serves as a cache key.
std::string to_string(const Recurrence& problem);

}  // namespace ferrule::kernel
