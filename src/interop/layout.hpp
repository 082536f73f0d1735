#pragma once

#include "device/embedder.hpp"
#include "runtime/program_state.hpp"
#include "runtime/signature.hpp"

namespace ferrule::interop {

/// Where each binding of a plan lies in the ranges that the application gives.
struct Layout {
    /// Throws Unsupported if the plan cannot be recorded.
    explicit Layout(const Plan& plan);

    /// What a binding is a part of.
    enum class Home : std::uint8_t { port, persistent, temporary, state };
    struct Part {
        Home home = Home::port;
        std::size_t offset = 0;
        /// Without what kernels read past the end.
        std::size_t bytes = 0;
    };

    /// An input or output that the application sees.
    const TensorRequirements& port(std::size_t index) const;
    bool is_output(std::size_t port) const { return port >= needs.inputs.size(); }

    Requirements needs;
    /// One for each binding.
    std::vector<Part> parts;
    /// The binding of each of `needs.inputs`, and then of each of `needs.outputs`.
    std::vector<std::size_t> port_bindings;
    /// For each of `needs.states`, the binding that runs read, and the one, if any, in which they leave the next value.
    struct Variable {
        std::size_t current = 0;
        std::optional<std::size_t> next{};
    };
    std::vector<Variable> variables;
    /// The binding of a call's extents, if they are dynamic.
    std::optional<std::size_t> extents_binding;
    std::size_t first_output = 0;
    std::size_t first_weight = 0;
};

/// The library's way into a `Plan`.
struct PlanAccess {
    /// Throws Unsupported for a plan that the host has to steer.
    static const runtime::LoadedPlan& loaded(const Plan& plan);
    static const runtime::Signature& signature(const Plan& plan);
    static const std::shared_ptr<runtime::DeviceState>& device(const Plan& plan) { return signature(plan).device(); }
};

}  // namespace ferrule::interop
