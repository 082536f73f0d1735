#pragma once

#include <array>
#include <string>
#include <vector>

#include "capi/boundary.hpp"
#include "ferrule/bindings.hpp"
#include "ferrule/image.hpp"
#include "ferrule/program.hpp"

// The handles that several parts of the C API take.

struct ferrule_device {
    ferrule::Device value;
};

struct ferrule_tensor {
    ferrule::Tensor value;
};

struct ferrule_graph {
    ferrule::Graph value;
};

struct ferrule_state {
    ferrule::State value;
};

struct ferrule_program {
    /// What a `ferrule_port` points to.
    struct Description {
        const ferrule::Port* port;
        ferrule::Shape shape{};
        std::vector<std::string> texts{};
        std::vector<const char*> extent_names{};
    };

    explicit ferrule_program(ferrule::Program program);

    ferrule::Program value;
    /// By `ferrule_role`.
    std::array<std::vector<Description>, 3> ports;
};

struct ferrule_plan {
    ferrule::Plan value;
    ferrule::detail::Api api;
    ferrule::Requirements needs;
};

namespace ferrule::capi {

std::vector<Tensor> to_tensors(ferrule_tensor* const* tensors, std::size_t count, const char* name);
ImageFormat to_image_format(const ferrule_image_format* format);
CompileOptions to_compile_options(const ferrule_compile_options* options);

/// The entry for one port, from a list for each `ferrule_role`.
template <class Entry>
const Entry& port_at(const std::array<const std::vector<Entry>*, 3>& lists, ferrule_role role, std::size_t index) {
    const std::vector<Entry>& list = *lists.at(to_enum<std::size_t>(role, FERRULE_ROLE_STATE, "role"));
    require(index < list.size(), "there is no port {} among the {} of that role", index, list.size());
    return list[index];
}

}  // namespace ferrule::capi
