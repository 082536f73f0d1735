#include "compiler/selection/route.hpp"

#include <algorithm>
#include <set>

#include <fmt/core.h>

#include "compiler/selection/offers.hpp"
#include "kernel/builder.hpp"
#include "kernel/transform.hpp"

namespace ferrule::compiler {
namespace {

using kernel::Builder;
using kernel::Contraction;
using kernel::Kernel;

Stage kernel_stage(const Kernel& kernel, std::string chore = {}) {
    Kernel merged = merge_axes(kernel);
    std::string recipe = to_string(merged);
    return {std::move(merged), nullptr, slots_used(kernel), std::move(chore), std::move(recipe)};
}

std::size_t bytes_written(const Kernel& kernel) {
    std::size_t bytes = 0;
    for (const kernel::Store& store : kernel.stores) {
        bytes = std::max<std::size_t>(bytes, (store.index.highest() + 1) * size_of(store.type));
    }
    return bytes;
}

double pass_seconds(std::size_t bytes, const device::Traits& traits) {
    return traits.launch_seconds + (2.0 * static_cast<double>(bytes) / traits.bytes_per_second);
}

/// What a route needs to know of a problem, whatever its kind.
struct Outline {
    std::string text;
    /// The slots that a candidate touches if it packs the weights, and if it does not.
    std::vector<kernel::SlotUse> packed_slots;
    std::vector<kernel::SlotUse> unpacked_slots{};
    bool constant_weights = false;
};

Outline outline_of(std::span<const Contraction> layers, std::string text) {
    const Contraction& first = layers[0];
    std::vector<Kernel> hooks = first.inputs;
    for (const Contraction& layer : layers) hooks.push_back(layer.output);
    return {std::move(text), slots_used(hooks, {{first.packed_slot, first.operand_type, false}}),
            slots_used(hooks, slots_used(first.weights)), first.constant_weights};
}

Outline outline_of(const kernel::FilterGradient& problem, std::string text) {
    const DType type = problem.operand_type;
    const std::vector<kernel::SlotUse> slots{
        {problem.input_slot, type, false}, {problem.gradient_slot, type, false}, {problem.result_slot, type, true}};
    return {std::move(text), {}, kernel::slots_used({}, slots)};
}

Route provider_route(const Outline& outline, const Staging& staging, const std::string& provider,
                     device::Candidate candidate, const device::Traits& traits) {
    Route route{
        provider,          candidate.variant + staging.name, candidate.estimated_seconds, {}, staging.extra_bytes,
        candidate.is_spare};
    for (const std::size_t bytes : staging.extra_bytes) route.estimated_seconds += pass_seconds(bytes, traits);
    if (candidate.packing) {
        route.extra_bytes.push_back(bytes_written(*candidate.packing));
        route.stages.push_back(kernel_stage(*candidate.packing, "weights"));
        route.stages.back().runs_once = outline.constant_weights;
        if (!outline.constant_weights) route.estimated_seconds += pass_seconds(route.extra_bytes.back(), traits);
    }
    for (const Staging::Pass& pass : staging.before) route.stages.push_back(kernel_stage(pass.kernel, pass.chore));
    route.stages.push_back({std::nullopt, std::move(candidate.build),
                            candidate.packing ? outline.packed_slots : outline.unpacked_slots, "",
                            fmt::format("{} {}\n{}", provider, route.variant, outline.text)});
    for (const Staging::Pass& pass : staging.after) route.stages.push_back(kernel_stage(pass.kernel, pass.chore));
    return route;
}

/// Adds a route for each candidate that `propose` gets from each provider.
template <class Propose>
void add_routes(std::vector<Route>& routes, const Outline& outline, const Staging& staging, const Target& target,
                Propose propose) {
    for (const auto& [name, provider] : target.providers) {
        for (device::Candidate& candidate : propose(*provider)) {
            routes.push_back(provider_route(outline, staging, name, std::move(candidate), target.backend.traits()));
        }
    }
}

/// The contraction as a plain reduction. Constant weights are first laid out so that neighbouring outputs read
/// neighbouring weights, and whatever the weights hook computes is computed once.
Route generated_route(Contraction problem, const device::Traits& traits) {
    Route route{std::string(generated), "", 0, {}, {}};
    if (problem.constant_weights) {
        Shape extents = problem.weights.extents;
        std::ranges::rotate(extents, extents.begin() + 1);
        const auto packed_offset = [&](kernel::Coordinates at) {
            std::ranges::rotate(at, at.begin() + 1);
            return kernel::flatten(at, extents);
        };
        Builder pack(problem.weights.extents);
        pack.store(problem.packed_slot, problem.operand_type, packed_offset(pack.axes()),
                   load_weight(pack, problem, pack.axes()));
        route.stages.push_back(kernel_stage(std::move(pack).finish(), "weights"));
        route.stages.back().runs_once = true;
        route.extra_bytes.push_back(element_count(extents) * size_of(problem.operand_type));
        Builder hook(problem.weights.extents);
        hook.result(hook.load(problem.packed_slot, problem.operand_type, packed_offset(hook.axes())));
        problem.weights = std::move(hook).finish();
    }
    route.stages.push_back(kernel_stage(as_kernel(problem)));
    const std::size_t weight_bytes = element_count(problem.weights.extents) * size_of(problem.operand_type);
    route.estimated_seconds = pass_seconds(bytes_written(problem.output) + weight_bytes, traits) +
                              (problem.operations() / (traits.plain_operations_per_byte * traits.bytes_per_second));
    return route;
}

std::vector<Route> routes_for(const Kernel& kernel, const Target& /*target*/) {
    return {{std::string(generated), "", 0, {kernel_stage(kernel)}, {}}};
}

std::vector<Route> routes_for(const kernel::Structured& kernel, const Target& target) {
    const auto build = [&kernel, &backend = target.backend] { return backend.compile(kernel); };
    return {{std::string(generated), "", 0, {{std::nullopt, build, slots_used(kernel), "", to_string(kernel)}}, {}}};
}

std::vector<Route> routes_for(const Contraction& problem, const Target& target) {
    const std::string text = to_string(problem);
    std::vector<Route> routes;
    std::set<const device::Provider*> served;
    for (const Offer<Contraction>& offer : make_offers(problem, target.backend.traits())) {
        add_routes(
            routes, outline_of({&offer.problem, 1}, text), offer.staging, target, [&](device::Provider& provider) {
                const bool is_needless = offer.is_last_resort && served.contains(&provider);
                std::vector found = is_needless ? std::vector<device::Candidate>{} : provider.propose(offer.problem);
                if (!found.empty() && !offer.is_last_resort) served.insert(&provider);
                return found;
            });
    }
    for (const Offer<kernel::FilterGradient>& offer : make_filter_offers(problem)) {
        add_routes(routes, outline_of(offer.problem, text), offer.staging, target,
                   [&](device::Provider& provider) { return provider.propose_filter_gradient(offer.problem); });
    }
    routes.push_back(generated_route(problem, target.backend.traits()));
    return routes;
}

std::vector<Route> routes_for(const kernel::Chain& chain, const Target& target) {
    std::vector<Route> routes;
    add_routes(routes, outline_of(chain, to_string(chain)), {}, target,
               [&](device::Provider& provider) { return provider.propose_chain(chain); });
    return routes;
}

std::vector<Route> routes_for(const kernel::Attention& problem, const Target& target) {
    std::vector<Route> routes;
    add_routes(routes, {to_string(problem), {}, slots_used(problem)}, {}, target,
               [&](device::Provider& provider) { return provider.propose_attention(problem); });
    return routes;
}

std::vector<Route> routes_for(const kernel::Recurrence& problem, const Target& target) {
    Outline outline{to_string(problem), slots_used(problem), {}, problem.constant_weights};
    outline.packed_slots.push_back({problem.packed_slot, problem.weight_type, false});
    std::vector<Route> routes;
    add_routes(routes, outline, {}, target,
               [&](device::Provider& provider) { return provider.propose_recurrence(problem); });
    return routes;
}

}  // namespace

std::string formula_of(const Stage& stage) {
    if (!stage.kernel) return stage.recipe;
    return to_string(renumber_slots(*stage.kernel, [&](int slot) {
        return static_cast<int>(std::ranges::find(stage.slots, slot, &kernel::SlotUse::slot) - stage.slots.begin());
    }));
}

std::vector<Route> find_routes(const Task& task, const Target& target) {
    std::vector<Route> routes = std::visit([&](const auto& work) { return routes_for(work, target); }, task.work);
    std::ranges::stable_sort(routes, {}, [&](const Route& route) {
        return std::pair(std::ranges::count(target.options.preferred_providers, route.provider) == 0,
                         route.estimated_seconds);
    });
    return routes;
}

std::vector<Job> make_jobs(const Task& task, const Route& route,
                           std::span<const std::shared_ptr<device::Executable>> executables, Tensors& tensors) {
    using Role = TensorInfo::Role;
    std::vector<TensorId> slots = task.slots;
    for (const std::size_t bytes : route.extra_bytes) {
        slots.push_back(tensors.size());
        tensors.push_back({.bytes = bytes});
    }
    std::vector<Job> jobs;
    for (const Stage& stage : route.stages) {
        Job job{executables[jobs.size()],
                {},
                task.label,
                route.provider,
                route.variant,
                stage.runs_once ? formula_of(stage) : stage.recipe};
        if (!stage.chore.empty()) {
            job.label.summary = fmt::format("{} of {}", stage.chore, task.label.summary);
            job.provider = generated;
            job.variant.clear();
        }
        const bool is_constant = std::ranges::all_of(stage.slots, [&](const kernel::SlotUse& use) {
            if (tensors[slots[use.slot]].compact) return false;
            const Role role = tensors[slots[use.slot]].role;
            return use.written ? role == Role::constant || use.slot >= std::ssize(task.slots) : role == Role::constant;
        });
        for (const kernel::SlotUse& use : stage.slots) {
            job.operands.push_back({use.slot, slots[use.slot], use.written});
            if (is_constant) tensors[slots[use.slot]].role = Role::constant;
        }
        jobs.push_back(std::move(job));
    }
    return jobs;
}

}  // namespace ferrule::compiler
