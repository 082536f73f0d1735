#include "graph/extent_table.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace ferrule::ir {

CallExtents ExtentTable::prepare() const {
    CallExtents call;
    make_room(call);
    return call;
}

void ExtentTable::make_room(CallExtents& call) const {
    call.entries.resize(entries_.size());
    call.registers.resize(tape_.operations().size());
    call.output_shapes.resize(outputs_.size());
    for (std::size_t i = 0; i < outputs_.size(); ++i) call.output_shapes[i].resize(outputs_[i].size());
}

const ExtentTable::Input* ExtentTable::bind(std::span<const Shape> inputs, CallExtents& call) const {
    // Backwards, so that the first axis with a name has the last word.
    for (std::size_t i = inputs_.size(); i-- > 0;) {
        const std::vector<Register>& extents = inputs_[i].extents;
        if (inputs[i].size() != extents.size()) return &inputs_[i];
        for (std::size_t axis = extents.size(); axis-- > 0;) {
            if (extents[axis] < std::ssize(tape_.names())) call.registers[extents[axis]] = inputs[i][axis];
        }
    }
    tape_.run(call.registers);
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
        const Input& input = inputs_[i];
        for (std::size_t axis = 0; axis < input.extents.size(); ++axis) {
            const std::int64_t given = inputs[i][axis];
            if (given != call.registers[input.extents[axis]] || given < input.least[axis] || given > input.most[axis]) {
                return &input;
            }
        }
    }
    return nullptr;
}

const ExtentRule* ExtentTable::find_broken_rule(const CallExtents& call) const {
    const auto broken = std::ranges::find_if(rules_, [&](const ExtentRule& rule) {
        return !rule.holds(call.registers[rule.left], call.registers[rule.right]);
    });
    return broken == rules_.end() ? nullptr : &*broken;
}

bool ExtentTable::try_evaluate(std::span<const Shape> inputs, CallExtents& call) const {
    make_room(call);
    if (inputs.size() != inputs_.size() || bind(inputs, call) != nullptr || find_broken_rule(call) != nullptr) {
        return false;
    }
    const auto value_of = [&](Register source) { return call.registers[source]; };
    std::ranges::transform(entries_, call.entries.begin(),
                           [&](Register source) { return static_cast<std::int32_t>(value_of(source)); });
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
        std::ranges::transform(outputs_[i], call.output_shapes[i].begin(), value_of);
    }
    return true;
}

void ExtentTable::evaluate(std::span<const Shape> inputs, CallExtents& call) const {
    if (try_evaluate(inputs, call)) return;
    require(inputs.size() == inputs_.size(), "the plan takes {} inputs, but {} shapes were given", inputs_.size(),
            inputs.size());
    if (const Input* input = bind(inputs, call)) {
        fail("input '{}' has the shape {}, but the plan needs {}, from {} up to {}", input->name,
             ferrule::to_string(inputs[input - inputs_.data()]), input->declared, ferrule::to_string(input->least),
             ferrule::to_string(input->most));
    }
    const ExtentRule& rule = *find_broken_rule(call);
    fail("{} ({} against {})", rule.reason, call.registers[rule.left], call.registers[rule.right]);
}

}  // namespace ferrule::ir
