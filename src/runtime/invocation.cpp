#include "runtime/invocation.hpp"

#include "base/error.hpp"
#include "base/text.hpp"

namespace ferrule::runtime {

Invocation::Invocation(const std::shared_ptr<const Signature>& signature, const State* state,
                       std::span<const Tensor> inputs)
    : signature_(*signature), arguments_(signature->borrow_arguments()) {
    check_inputs(signature_.inputs(), inputs);
    if (state != nullptr) {
        lock_ = Variables::of(*state).lock();
        variables_ = Variables::of(*state).serving(signature);
    } else if (!signature_.states().empty()) {
        fail("the program has state, such as '{}', so a call needs a State", signature_.states()[0].name);
    }
    arguments_->inputs.reserve(signature_.input_roles().size());
    arguments_->outputs.reserve(signature_.output_roles().size());
    for (const auto [is_state, index] : signature_.input_roles()) {
        arguments_->inputs.push_back(is_state ? variables_[index]->current : inputs[index]);
    }
    for (const auto [is_state, index] : signature_.output_roles()) {
        arguments_->outputs.push_back({is_state ? variables_[index]->spare : std::nullopt});
    }
}

Invocation::~Invocation() {
    arguments_->inputs.clear();
    arguments_->outputs.clear();
}

void Invocation::aim_at(std::span<const Tensor> outputs) {
    const std::vector<Port>& ports = signature_.outputs();
    if (outputs.size() != ports.size()) {
        fail("the program has {} outputs ({}), but {} tensors were given for them", ports.size(),
             join(ports, ", ", [](const Port& port) { return "'" + port.name + "'"; }), outputs.size());
    }
    for (std::size_t i = 0; i < arguments_->outputs.size(); ++i) {
        const auto [is_state, index] = signature_.output_roles()[i];
        if (!is_state) arguments_->outputs[i] = {outputs[index], true};
    }
}

void Invocation::advance_state() {
    for (std::size_t i = 0; i < arguments_->outputs.size(); ++i) {
        const auto [is_state, index] = signature_.output_roles()[i];
        if (!is_state) continue;
        Variables::Variable& variable = *variables_[index];
        variable.spare = std::exchange(variable.current, std::move(arguments_->outputs[i].tensor.value()));
    }
}

std::vector<Tensor> Invocation::results() {
    std::vector<Tensor> tensors;
    tensors.reserve(signature_.outputs().size());
    for (std::size_t i = 0; i < arguments_->outputs.size(); ++i) {
        if (!signature_.output_roles()[i].is_state) tensors.push_back(std::move(arguments_->outputs[i].tensor.value()));
    }
    return tensors;
}

}  // namespace ferrule::runtime
