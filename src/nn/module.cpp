#include "ferrule/nn/module.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/hash.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "nn/state_names.hpp"

namespace ferrule::nn {
namespace {

using Values = std::vector<Value>;

std::vector<NamedParameter> gather(const std::vector<Member>& members) {
    std::vector<NamedParameter> all;
    const auto add = [&](const std::string& name, const Parameter& parameter) {
        if (std::ranges::find(all, parameter, &NamedParameter::parameter) != all.end()) return;
        require(std::ranges::find(all, name, &NamedParameter::name) == all.end(), "two parameters are named '{}'",
                name);
        all.push_back({name, parameter});
    };
    for (const auto& [name, part] : members) {
        if (const auto* parameter = std::get_if<Parameter>(&part)) {
            add(name, *parameter);
            continue;
        }
        for (const NamedParameter& inner : std::get<Module>(part).parameters())
            add(name.empty() ? inner.name : name + "." + inner.name, inner.parameter);
    }
    return all;
}

std::size_t change_under(std::string_view prefix, const std::vector<NamedParameter>& parameters,
                         void (Parameter::*change)() const) {
    std::size_t count = 0;
    for (const auto& [name, parameter] : parameters) {
        if (!name.starts_with(prefix)) continue;
        (parameter.*change)();
        ++count;
    }
    return count;
}

}  // namespace

struct Module::Definition {
    std::vector<NamedParameter> parameters;
    ForwardMany forward;
};

Module::Module(const std::vector<Member>& members, ForwardMany forward)
    : definition_(std::make_shared<const Definition>(Definition{gather(members), std::move(forward)})) {}

Module::Module(const std::vector<Member>& members, Forward forward)
    : Module(members, ForwardMany([forward = std::move(forward)](Pass& pass, const Values& inputs) {
                 require(inputs.size() == 1, "the module takes one input, but was given {}", inputs.size());
                 return Values{forward(pass, inputs[0])};
             })) {}

Module::Module(std::function<Value(const Value&)> function, Plain /*tag*/)
    : Module({}, Forward([function = std::move(function)](Pass& /*pass*/, const Value& x) { return function(x); })) {}

Value Module::operator()(Pass& pass, const Value& x) const {
    return (*this)(pass, Values{x})[0];
}

Values Module::operator()(Pass& pass, const Values& inputs) const {
    Values outputs = definition_->forward(pass, inputs);
    require(!outputs.empty(), "the module gives no output");
    return outputs;
}

const std::vector<NamedParameter>& Module::parameters() const {
    return definition_->parameters;
}

Parameter Module::parameter(std::string_view name) const {
    const auto found = std::ranges::find(parameters(), name, &NamedParameter::name);
    require(found != parameters().end(), "the module has no parameter named '{}'", name);
    return found->parameter;
}

void Module::initialize(std::uint64_t seed) const {
    for (const auto& [name, parameter] : parameters()) parameter.initialize(mix(seed, hash_text(name)));
}

std::size_t Module::freeze(std::string_view prefix) const {
    return change_under(prefix, parameters(), &Parameter::freeze);
}

std::size_t Module::thaw(std::string_view prefix) const {
    return change_under(prefix, parameters(), &Parameter::thaw);
}

void Module::convert(DType dtype) const {
    for (const NamedParameter& entry : parameters()) entry.parameter.convert(dtype);
}

Graph Module::graph(const std::vector<Port>& inputs, const std::vector<std::string>& output_names) const {
    Graph graph;
    Values arguments;
    for (const Port& port : inputs) arguments.push_back(graph.input(port.name, port.dtype, port.shape));
    Pass pass(*this, graph, Mode::inference);
    const Values outputs = (*this)(pass, arguments);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        const std::string fallback = i == 0 ? "output" : fmt::format("output{}", i);
        graph.output(i < output_names.size() ? output_names[i] : fallback, outputs[i]);
    }
    return graph;
}

Pass::Pass(const Module& module, Graph graph, Mode mode, std::uint64_t seed, int stream)
    : graph_(std::move(graph)), mode_(mode), seed_(seed), stream_(stream) {
    for (const auto& [name, parameter] : module.parameters()) {
        const bool changes = is_training() && !parameter.is_frozen();
        slots_.push_back(
            {parameter, changes ? graph_.state(name, parameter.values()) : graph_.parameter(name, parameter.values())});
    }
}

std::size_t Pass::position(const Parameter& parameter) const {
    const auto slot = std::ranges::find(slots_, parameter, &Slot::parameter);
    if (slot == slots_.end()) {
        fail("a parameter of {} is used but is not among its module's members", to_string(parameter.shape()));
    }
    return static_cast<std::size_t>(slot - slots_.begin());
}

Value Pass::operator[](const Parameter& parameter) const {
    const Slot& slot = slots_[position(parameter)];
    return slot.next.value_or(slot.state);
}

void Pass::update(const Parameter& parameter, const Value& next) {
    require(is_training() && !parameter.is_frozen(), "a parameter changes only in training, and unless it is frozen");
    slots_[position(parameter)].next = cast(next, parameter.dtype());
}

RandomKey Pass::draw() {
    require(is_training(), "there are random numbers only in training");
    if (!first_key_) {
        const Tensor seed = Tensor::from(std::vector{static_cast<std::int64_t>(seed_)}, {});
        first_key_ = {graph_.parameter(state_names::seed, seed),
                      graph_.state(state_names::draws, Tensor::zeros(i64, {}))};
    }
    constexpr std::int64_t stream_length = std::int64_t{1} << 44;
    return {first_key_->seed, first_key_->offset + ((stream_ * stream_length) + draws_++)};
}

void Pass::finish() {
    for (const Slot& slot : slots_) {
        if (slot.next) graph_.update(slot.state, *slot.next);
    }
    if (first_key_) graph_.update(first_key_->offset, first_key_->offset + draws_);
}

}  // namespace ferrule::nn
