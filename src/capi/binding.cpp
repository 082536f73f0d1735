#include "capi/handles.hpp"

struct ferrule_bindings {
    ferrule::Bindings value;
    ferrule::detail::Api api;
    /// Room for the arguments of `rebind` and `resize`, so that those allocate nothing.
    std::vector<ferrule::Bindings::NamedMemory> changes{};
    std::vector<ferrule::Bindings::NamedExtent> extents{};
};

namespace ferrule::capi {
namespace {

Memory to_memory(const ferrule_memory& memory) {
    return {to_enum(memory.kind, Memory::Kind::vulkan_image, "kind"),
            memory.handle,
            memory.start,
            memory.bytes,
            {memory.x, memory.y, memory.width, memory.height, memory.format, memory.layout}};
}

Resources to_resources(const ferrule_resources& known) {
    const auto optional = [](const ferrule_memory* memory) {
        return memory != nullptr ? to_memory(*memory) : Memory{};
    };
    Resources resources{.persistent = optional(known.persistent),
                        .temporary = optional(known.temporary),
                        .state = optional(known.state)};
    for (const ferrule_memory& memory : given(known.inputs, known.input_count, "inputs")) {
        resources.inputs.push_back(to_memory(memory));
    }
    for (const ferrule_memory& memory : given(known.outputs, known.output_count, "outputs")) {
        resources.outputs.push_back(to_memory(memory));
    }
    if (known.initial_state != nullptr) resources.initial_state = known.initial_state->value;
    return resources;
}

ferrule_status record_task(ferrule_bindings* bindings, void* stream, detail::Task task, const Slice& slice = {}) {
    return guard([&] {
        ferrule_bindings& bound = given(bindings, "bindings");
        require(stream != nullptr || bound.api != detail::Api::vulkan, "the command buffer is null");
        detail::record(bound.api, stream, bound.value, task, slice);
    });
}

}  // namespace

}  // namespace ferrule::capi

using namespace ferrule;
using namespace ferrule::capi;

ferrule_status ferrule_plan_range_requirements(const ferrule_plan* plan, ferrule_range range,
                                               ferrule_requirements* requirements) {
    return guard([&] {
        const Requirements& needs = given(plan, "plan").needs;
        const RangeRequirements found = std::array{needs.persistent, needs.temporary, needs.state}.at(
            to_enum<std::size_t>(range, FERRULE_RANGE_STATE, "range"));
        write_answer<ferrule_requirements>({0, found.bytes, found.alignment, 0, 0, nullptr, nullptr},
                                           given(requirements, "requirements"));
    });
}

ferrule_status ferrule_plan_port_requirements(const ferrule_plan* plan, ferrule_role role, size_t index,
                                              ferrule_requirements* requirements) {
    return guard([&] {
        const Requirements& needs = given(plan, "plan").needs;
        const auto& found = port_at(std::array{&needs.inputs, &needs.outputs, &needs.states}, role, index);
        write_answer<ferrule_requirements>({0, found.bytes, found.alignment, found.offset, found.shape.size(),
                                            found.shape.data(), found.strides.data()},
                                           given(requirements, "requirements"));
    });
}

ferrule_status ferrule_tensor_borrow(const ferrule_device* device, const ferrule_memory* memory, ferrule_dtype dtype,
                                     const int64_t* shape, size_t rank, ferrule_tensor** tensor) {
    return create(tensor, [&] {
        return borrow(given(device, "device").value, to_memory(given(memory, "memory")), to_dtype(dtype),
                      to_shape(shape, rank));
    });
}

ferrule_status ferrule_plan_bind(const ferrule_plan* plan, const ferrule_resources* resources,
                                 ferrule_bindings** bindings) {
    return create(bindings, [&] {
        const auto& [value, api, needs] = given(plan, "plan");
        ferrule_bindings bound{value.bind(to_resources(read_options(resources))), api};
        bound.changes.reserve(needs.inputs.size() + needs.outputs.size());
        std::size_t axes = 0;
        for (const TensorRequirements& input : needs.inputs) axes += input.shape.size();
        bound.extents.reserve(axes);
        return bound;
    });
}

void ferrule_bindings_destroy(ferrule_bindings* bindings) {
    delete bindings;
}

ferrule_status ferrule_plan_slices(const ferrule_plan* plan, ferrule_slice* slices, size_t count) {
    return guard([&] {
        const auto places = given(slices, count, "slices");
        require(std::in_range<int>(count), "{} slices are too many", count);
        const std::vector<Slice> cut = given(plan, "plan").value.slices(static_cast<int>(count));
        for (std::size_t i = 0; i < count; ++i) places[i] = {cut.at(i).begin, cut.at(i).end, cut.at(i).milliseconds};
    });
}

ferrule_status ferrule_bindings_initialize(ferrule_bindings* bindings, void* stream) {
    return record_task(bindings, stream, detail::Task::initialize);
}

ferrule_status ferrule_bindings_reset(ferrule_bindings* bindings, void* stream) {
    return record_task(bindings, stream, detail::Task::reset);
}

ferrule_status ferrule_bindings_record(ferrule_bindings* bindings, void* stream, const ferrule_slice* slice) {
    return record_task(bindings, stream, detail::Task::run,
                       slice != nullptr ? Slice{slice->begin, slice->end, slice->milliseconds} : Slice{});
}

ferrule_status ferrule_bindings_finish_initialization(ferrule_bindings* bindings) {
    return guard([&] { given(bindings, "bindings").value.finish_initialization(); });
}

ferrule_status ferrule_bindings_rebind(ferrule_bindings* bindings, const ferrule_named_memory* changes, size_t count) {
    return guard([&] {
        ferrule_bindings& bound = given(bindings, "bindings");
        bound.changes.clear();
        for (const auto& [name, memory] : given(changes, count, "changes")) {
            bound.changes.push_back({text(name, "name"), to_memory(memory)});
        }
        bound.value.rebind(bound.changes);
    });
}

ferrule_status ferrule_bindings_rebind_temporary(ferrule_bindings* bindings, const ferrule_memory* memory) {
    return guard([&] { given(bindings, "bindings").value.rebind_temporary(to_memory(given(memory, "memory"))); });
}

ferrule_status ferrule_bindings_resize(ferrule_bindings* bindings, const ferrule_named_extent* extents, size_t count) {
    return guard([&] {
        ferrule_bindings& bound = given(bindings, "bindings");
        bound.extents.clear();
        for (const auto& [name, extent] : given(extents, count, "extents")) {
            bound.extents.push_back({text(name, "name"), extent});
        }
        bound.value.resize(bound.extents);
    });
}

ferrule_status ferrule_bindings_output_shape(const ferrule_bindings* bindings, const char* name, int64_t* shape,
                                             size_t rank) {
    return guard([&] {
        const Shape& present = given(bindings, "bindings").value.output_shape(text(name, "name"));
        require(rank == present.size(), "output '{}' has {} axes, not {}", name, present.size(), rank);
        std::ranges::copy(present, given(shape, rank, "shape").begin());
    });
}
