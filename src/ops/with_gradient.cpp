#include "ops/with_gradient.hpp"

#include "ferrule/ops/movement.hpp"

namespace ferrule::ops {
namespace {

ir::Region make_region(const std::vector<ir::Type>& inputs, const std::function<Values(const Values&)>& body) {
    using detail::GraphAccess;
    const auto state = std::make_shared<detail::GraphState>();
    Values stand_ins;
    for (const ir::Type& type : inputs) {
        stand_ins.push_back(GraphAccess::value(state, state->graph.add_input(std::to_string(stand_ins.size()), type)));
    }
    for (const Value& result : body(stand_ins)) {
        require(GraphAccess::state(result) == state, "a result is not made from the values that were given");
        state->graph.add_output(std::to_string(state->graph.outputs().size()), GraphAccess::id(result));
    }
    return {state, &state->graph};
}

}  // namespace

Value with_gradient(std::string_view name, const Values& operands, const std::function<Value(const Values&)>& forward,
                    const Backward& backward) {
    return named(name, operands.at(0), [&] {
        std::vector<ir::Type> types;
        for (const Value& operand : operands) types.push_back({operand.dtype(), operand.shape()});
        const ir::Region body = make_region(types, [&](const Values& in) { return Values{forward(in)}; });
        types.insert(types.end(), 2, body->type(body->outputs()[0].value));
        const ir::Region gradient = make_region(types, [&](const Values& in) {
            Values gradients = backward({in.begin(), in.end() - 2}, in[operands.size()], in.back());
            require(gradients.size() == operands.size(), "the rule gives {} gradients for {} operands",
                    gradients.size(), operands.size());
            for (std::size_t i = 0; i < operands.size(); ++i) {
                if (!is_float(in[i].dtype())) continue;
                require(gradients[i].dtype() == in[i].dtype(), "operand {} is {}, but its gradient is {}", i,
                        to_string(in[i].dtype()), to_string(gradients[i].dtype()));
                gradients[i] = broadcast_to(gradients[i], in[i].shape());
            }
            return gradients;
        });
        const ir::Node node{.primitive = ir::Composite{std::string(name)}, .regions = {body, gradient}};
        return emit_all(operands[0].graph(), node, operands)[0];
    });
}

}  // namespace ferrule::ops
