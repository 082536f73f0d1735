#pragma once

#include <optional>
#include <vector>

#include "ops/graph_access.hpp"
#include "runtime/launch.hpp"

namespace ferrule::runtime {

/// Which of a graph's inputs and outputs the caller of a program sees, and which are state. It never changes.
class Signature {
public:
    Signature(const Graph& graph, std::shared_ptr<DeviceState> device);

    const std::shared_ptr<DeviceState>& device() const { return device_; }
    const std::vector<Port>& inputs() const { return inputs_; }
    const std::vector<Port>& outputs() const { return outputs_; }
    const std::vector<Port>& states() const { return states_; }
    /// One for each of `states`.
    const std::vector<detail::StateDeclaration>& declarations() const { return declarations_; }

    /// What one of the graph's inputs or outputs stands for.
    struct Role {
        bool is_state = false;
        /// Its position among `states`, or else among `inputs` or `outputs`.
        std::size_t index = 0;
    };
    const std::vector<Role>& input_roles() const { return input_roles_; }
    const std::vector<Role>& output_roles() const { return output_roles_; }
    /// The shape of one of the graph's inputs if it is fixed, or that of its initial contents.
    std::optional<Shape> default_shape(std::size_t input) const;

    /// All tensors of one call, in the graph's order.
    struct Arguments {
        std::vector<Tensor> inputs;
        std::vector<Output> outputs;
    };
    Recycler<Arguments>::Loan borrow_arguments() const { return arguments_.take(); }

private:
    std::shared_ptr<DeviceState> device_;
    std::vector<Port> inputs_;
    std::vector<Port> outputs_;
    std::vector<Port> states_;
    std::vector<detail::StateDeclaration> declarations_;
    std::vector<Role> input_roles_;
    std::vector<Role> output_roles_;
    mutable Recycler<Arguments> arguments_;
};

}  // namespace ferrule::runtime
