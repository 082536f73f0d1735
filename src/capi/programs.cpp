#include <memory>

#include "capi/handles.hpp"
#include "ferrule/safetensors.hpp"

ferrule_program::ferrule_program(ferrule::Program program) : value(std::move(program)) {
    const std::array lists{&value.inputs(), &value.outputs(), &value.states()};
    for (std::size_t role = 0; role < lists.size(); ++role) {
        for (const ferrule::Port& port : *lists.at(role)) ports.at(role).push_back({&port});
        for (Description& description : ports.at(role)) {
            for (const ferrule::Extent& extent : description.port->shape) {
                description.shape.push_back(extent.number().value_or(-1));
                description.texts.push_back(to_string(extent));
            }
            for (const std::string& name : description.texts) description.extent_names.push_back(name.c_str());
        }
    }
}

using namespace ferrule;
using namespace ferrule::capi;

void ferrule_program_destroy(ferrule_program* program) {
    delete program;
}

size_t ferrule_program_port_count(const ferrule_program* program, ferrule_role role) {
    return program != nullptr && role >= FERRULE_ROLE_INPUT && role <= FERRULE_ROLE_STATE
               ? program->ports.at(role).size()
               : 0;
}

ferrule_status ferrule_program_port(const ferrule_program* program, ferrule_role role, size_t index,
                                    ferrule_port* port) {
    return guard([&] {
        const auto& [inputs, outputs, states] = given(program, "program").ports;
        const auto& found = port_at(std::array{&inputs, &outputs, &states}, role, index);
        write_answer<ferrule_port>({0, found.port->name.c_str(), found.shape.size(), found.shape.data(),
                                    found.extent_names.data(), from_dtype(found.port->dtype), 0},
                                   given(port, "port"));
    });
}

ferrule_status ferrule_program_call(const ferrule_program* program, ferrule_state* state, ferrule_tensor* const* inputs,
                                    size_t input_count, ferrule_tensor** outputs, size_t output_count) {
    return guard([&] {
        const auto places = given(outputs, output_count, "outputs");
        std::ranges::fill(places, nullptr);
        const Program& callee = given(program, "program").value;
        require(output_count == callee.outputs().size(), "the program has {} outputs, not {}", callee.outputs().size(),
                output_count);
        const std::vector<Tensor> arguments = to_tensors(inputs, input_count, "inputs");
        std::vector<std::unique_ptr<ferrule_tensor>> handles;
        for (Tensor& result : state != nullptr ? callee(state->value, arguments) : callee(arguments)) {
            handles.push_back(std::make_unique<ferrule_tensor>(ferrule_tensor{std::move(result)}));
        }
        std::ranges::transform(handles, places.begin(), [](auto& handle) { return handle.release(); });
    });
}

ferrule_status ferrule_program_run(const ferrule_program* program, ferrule_state* state, ferrule_tensor* const* inputs,
                                   size_t input_count, ferrule_tensor* const* outputs, size_t output_count) {
    return guard([&] {
        const Program& callee = given(program, "program").value;
        const std::vector<Tensor> arguments = to_tensors(inputs, input_count, "inputs");
        const std::vector<Tensor> results = to_tensors(outputs, output_count, "outputs");
        if (state != nullptr) {
            callee.run(state->value, arguments, results);
        } else {
            callee.run(arguments, results);
        }
    });
}

ferrule_status ferrule_state_create(const ferrule_program* program, ferrule_state** state) {
    return create(state, [&] { return State(given(program, "program").value); });
}

void ferrule_state_destroy(ferrule_state* state) {
    delete state;
}

ferrule_status ferrule_state_get(const ferrule_state* state, const char* name, ferrule_tensor** tensor) {
    return create(tensor, [&] { return given(state, "state").value.get(text(name, "name")); });
}

ferrule_status ferrule_state_set(ferrule_state* state, const char* name, const ferrule_tensor* tensor) {
    return guard([&] { given(state, "state").value.set(text(name, "name"), given(tensor, "tensor").value); });
}

ferrule_status ferrule_state_reset(ferrule_state* state) {
    return guard([&] { given(state, "state").value.reset(); });
}

ferrule_status ferrule_state_save(const ferrule_state* state, const char* path) {
    return guard([&] { save_state(to_path(path), given(state, "state").value); });
}

ferrule_status ferrule_state_load(ferrule_state* state, const char* path) {
    return guard([&] { load_state(to_path(path), given(state, "state").value); });
}
