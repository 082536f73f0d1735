#include "runtime/signature.hpp"

namespace ferrule::runtime {
namespace {

void number_the_rest(std::vector<Signature::Role>& roles) {
    std::size_t next = 0;
    for (Signature::Role& role : roles) {
        if (!role.is_state) role.index = next++;
    }
}

}  // namespace

Signature::Signature(const Graph& graph, std::shared_ptr<DeviceState> device)
    : device_(std::move(device)),
      inputs_(graph.inputs()),
      outputs_(graph.outputs()),
      states_(graph.states()),
      declarations_(detail::GraphAccess::state(graph)->states),
      input_roles_(detail::GraphAccess::state(graph)->graph.inputs().size()),
      output_roles_(detail::GraphAccess::state(graph)->graph.outputs().size()) {
    for (std::size_t i = 0; i < declarations_.size(); ++i) {
        input_roles_[declarations_[i].input] = {true, i};
        if (const std::optional<std::size_t> output = declarations_[i].output) output_roles_[*output] = {true, i};
    }
    number_the_rest(input_roles_);
    number_the_rest(output_roles_);
}

std::optional<Shape> Signature::default_shape(std::size_t input) const {
    const auto [is_state, index] = input_roles_[input];
    return is_state ? declarations_[index].initial.shape() : ir::fixed_shape(inputs_[index].shape);
}

}  // namespace ferrule::runtime
