#include "ferrule/state.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "ferrule/program.hpp"
#include "runtime/variables.hpp"

namespace ferrule {
namespace {

using runtime::DeviceState;
using runtime::Signature;
using runtime::TensorAccess;
using runtime::Variables;

/// Its elements need not be aligned, so it is only for copying.
Tensor wrap(const HostArray& array) {
    return TensorAccess::wrap(array.dtype(), array.shape(), array.bytes(), false);
}

/// Keeps the variable's memory, and so the addresses of later calls, unless the shape changes.
void assign(Tensor& variable, const Tensor& contents, const Device& device) {
    if (contents.shape() == variable.shape()) {
        variable.copy_from(contents.is_contiguous() ? contents : contents.clone());
    } else {
        variable = contents.clone(device);
    }
}

std::shared_ptr<Variables> initial_variables(const std::shared_ptr<const Signature>& signature) {
    std::vector<Tensor> values;
    for (const detail::StateDeclaration& state : signature->declarations()) {
        values.push_back(wrap(state.initial).clone(DeviceState::handle(signature->device())));
    }
    return std::make_shared<Variables>(signature, values);
}

}  // namespace

Variables::Variables(std::shared_ptr<const Signature> signature, const std::vector<Tensor>& values)
    : signature_(std::move(signature)) {
    variables_.reserve(values.size());
    for (const Tensor& value : values) variables_.push_back({value});
}

std::size_t Variables::index_of(std::string_view name) const {
    const std::vector<Port>& ports = signature_->states();
    const auto found = std::ranges::find(ports, name, &Port::name);
    require(found != ports.end(), "the state has no value named '{}'", name);
    return found - ports.begin();
}

std::span<Variables::Variable* const> Variables::serving(const std::shared_ptr<const Signature>& program) {
    for (const Match& match : matches_) {
        if (match.program.lock() == program) return match.variables;
    }
    require(program->device() == signature_->device(), "the state belongs to another Device than the program");
    Match match{program, {}};
    for (const Port& port : program->states()) {
        const std::size_t index = index_of(port.name);
        const Port& own = signature_->states()[index];
        detail::check_state(port, own.dtype, own.shape, "value in this State");
        match.variables.push_back(&variables_[index]);
    }
    std::erase_if(matches_, [](const Match& other) { return other.program.expired(); });
    return matches_.emplace_back(std::move(match)).variables;
}

State::State(const Program& program) : variables_(initial_variables(program.signature_)) {}

Device State::device() const {
    return DeviceState::handle(variables_->signature()->device());
}

std::vector<std::string> State::names() const {
    std::vector<std::string> result;
    for (const Port& port : variables_->signature()->states()) result.push_back(port.name);
    return result;
}

Tensor State::get(std::string_view name) const {
    const auto lock = variables_->lock();
    return variables_->all()[variables_->index_of(name)].current.clone(device());
}

void State::set(std::string_view name, const Tensor& contents) const {
    const auto lock = variables_->lock();
    const std::size_t index = variables_->index_of(name);
    detail::check_state(variables_->signature()->states()[index], contents.dtype(), ir::to_extents(contents.shape()),
                        "new value");
    assign(variables_->all()[index].current, contents, device());
}

void State::reset() const {
    const auto lock = variables_->lock();
    for (std::size_t i = 0; i < variables_->all().size(); ++i) {
        assign(variables_->all()[i].current, wrap(variables_->signature()->declarations()[i].initial), device());
    }
}

State State::clone() const {
    const auto lock = variables_->lock();
    std::vector<Tensor> values;
    for (const Variables::Variable& variable : variables_->all()) values.push_back(variable.current.clone(device()));
    return Variables::handle(std::make_shared<Variables>(variables_->signature(), values));
}

}  // namespace ferrule
