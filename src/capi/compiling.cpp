#include <future>

#include "capi/handles.hpp"
#include "ferrule/cancellation.hpp"

struct ferrule_compilation {
    struct Result {
        ferrule::Program program;
        std::optional<ferrule_plan> plan{};
    };

    std::shared_ptr<std::atomic<bool>> is_cancelled;
    /// From `std::async`, so it joins its thread as it is destroyed.
    std::shared_future<Result> result;
};

namespace ferrule::capi {
namespace {

using NamedShapes = std::map<std::string, Shape>;

/// The options of a plan, in memory of our own.
struct PlanRequest {
    NamedShapes shapes;
    NamedShapes strides;
    bool up_to;
};

NamedShapes to_named_shapes(const ferrule_named_shape* first, std::size_t count, const char* name) {
    NamedShapes shapes;
    for (const ferrule_named_shape& entry : given(first, count, name)) {
        const bool is_new = shapes.emplace(text(entry.name, "name"), to_shape(entry.extents, entry.rank)).second;
        require(is_new, "`{}` names '{}' twice", name, entry.name);
    }
    return shapes;
}

PlanRequest to_request(const ferrule_plan_options* options) {
    const ferrule_plan_options known = read_options(options);
    return {to_named_shapes(known.shapes, known.shape_count, "shapes"),
            to_named_shapes(known.strides, known.stride_count, "strides"), has_flag(known.flags, FERRULE_PLAN_UP_TO)};
}

Plan make_plan(const Program& program, const PlanRequest& request) {
    const auto& [shapes, strides, up_to] = request;
    if (strides.empty()) return up_to ? program.plan_up_to(shapes) : program.plan(shapes);
    return up_to ? program.plan_up_to(shapes, strides) : program.plan(shapes, strides);
}

detail::Api api_of(const Device& device) {
    if (device.id().starts_with("cuda")) return detail::Api::cuda;
    return device.id().starts_with("vulkan") ? detail::Api::vulkan : detail::Api::cpu;
}

ferrule_plan plan_handle(const Program& program, const PlanRequest& request) {
    const Plan plan = make_plan(program, request);
    return {plan, api_of(program.device()), plan.requirements()};
}

std::vector<std::string> to_names(const char* const* list) {
    std::vector<std::string> names;
    for (; list != nullptr && *list != nullptr; ++list) names.emplace_back(*list);
    return names;
}

}  // namespace

CompileOptions to_compile_options(const ferrule_compile_options* options) {
    const ferrule_compile_options known = read_options(options);
    CompileOptions result{.precision = to_enum(known.precision, Precision::bf16, "precision"),
                          .reproducible = has_flag(known.flags, FERRULE_COMPILE_REPRODUCIBLE),
                          .preferred_providers = to_names(known.preferred_providers),
                          .disabled_providers = to_names(known.disabled_providers),
                          .memory_budget = known.memory_budget,
                          .f32_nodes = to_names(known.f32_nodes)};
    for (const auto& [name, multiple] : given(known.pad_to_multiple, known.pad_to_multiple_count, "pad_to_multiple")) {
        result.pad_to_multiple[text(name, "name")] = multiple;
    }
    return result;
}

}  // namespace ferrule::capi

using namespace ferrule;
using namespace ferrule::capi;

ferrule_status ferrule_compile(const ferrule_graph* graph, const ferrule_device* device,
                               const ferrule_compile_options* options, ferrule_program** program) {
    return create(program, [&] {
        return compile(given(graph, "graph").value, given(device, "device").value, to_compile_options(options));
    });
}

ferrule_status ferrule_program_reserve(const ferrule_program* program, const ferrule_named_shape* maxima,
                                       size_t count) {
    return guard([&] { given(program, "program").value.reserve(to_named_shapes(maxima, count, "maxima")); });
}

ferrule_status ferrule_program_plan(const ferrule_program* program, const ferrule_plan_options* options,
                                    ferrule_plan** plan) {
    return create(plan, [&] { return plan_handle(given(program, "program").value, to_request(options)); });
}

void ferrule_plan_destroy(ferrule_plan* plan) {
    delete plan;
}

ferrule_status ferrule_compilation_start(const ferrule_graph* graph, const ferrule_device* device,
                                         const ferrule_compile_options* options,
                                         const ferrule_plan_options* plan_options, ferrule_compilation** compilation) {
    return create(compilation, [&] {
        const auto is_cancelled = std::make_shared<std::atomic<bool>>(false);
        auto job = [is_cancelled, model = given(graph, "graph").value, target = given(device, "device").value,
                    settings = to_compile_options(options),
                    request = plan_options != nullptr ? std::optional(to_request(plan_options)) : std::nullopt] {
            const Cancellation scope(*is_cancelled);
            ferrule_compilation::Result result{compile(model, target, settings)};
            if (request) result.plan = plan_handle(result.program, *request);
            return result;
        };
        return ferrule_compilation{is_cancelled, std::async(std::launch::async, std::move(job)).share()};
    });
}

bool ferrule_compilation_done(const ferrule_compilation* compilation) {
    return compilation == nullptr || compilation->result.wait_for(std::chrono::seconds(0)) == std::future_status::ready;
}

ferrule_status ferrule_compilation_program(const ferrule_compilation* compilation, ferrule_program** program) {
    return create(program, [&] { return given(compilation, "compilation").result.get().program; });
}

ferrule_status ferrule_compilation_plan(const ferrule_compilation* compilation, ferrule_plan** plan) {
    return create(plan, [&] {
        const std::optional<ferrule_plan>& made = given(compilation, "compilation").result.get().plan;
        require(made.has_value(), "the compilation was started without options for a plan");
        return *made;
    });
}

void ferrule_compilation_cancel(ferrule_compilation* compilation) {
    if (compilation != nullptr) *compilation->is_cancelled = true;
}

void ferrule_compilation_destroy(ferrule_compilation* compilation) {
    ferrule_compilation_cancel(compilation);
    delete compilation;
}
