#include "compiler/route.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "kernel/builder.hpp"
#include "kernel/patterns.hpp"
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

/// A contraction as it is offered to providers, with the passes that do what its hooks no longer do.
struct Offer {
    Contraction problem;
    /// The contractions that follow it in a chain.
    kernel::Chain followers{};
    std::string name{};
    std::optional<Stage> before{};
    std::optional<Stage> after{};
    std::vector<std::size_t> extra_bytes{};
};

/// Gives the offer a dense tensor of the operand type, and returns its slot.
int add_tensor(Offer& offer, const Shape& extents) {
    offer.extra_bytes.push_back(element_count(extents) * size_of(offer.problem.operand_type));
    return offer.problem.packed_slot++;
}

kernel::Id load_dense(Builder& builder, int slot, DType type, const Shape& extents) {
    return builder.load(slot, type, kernel::flatten(builder.axes(), extents));
}

Offer with_staged_input(Offer offer) {
    Contraction& problem = offer.problem;
    const Shape extents = problem.input_extents();
    const int slot = add_tensor(offer, extents);
    Builder pass(extents);
    pass.store(slot, problem.operand_type, kernel::flatten(pass.axes(), extents),
               load_input(pass, problem, pass.axes()));
    const kernel::Guard edges = problem.inputs[0].live;
    const kernel::AxisSet channels = kernel::AxisSet{1} << (extents.size() - 1);
    pass.set_live(problem.is_pointwise() ? problem.output.live.without(channels) : edges);
    offer.before = kernel_stage(std::move(pass).finish(), "input");
    Builder hook(extents);
    hook.result(load_dense(hook, slot, problem.operand_type, extents));
    hook.set_live(edges);
    problem.inputs = {std::move(hook).finish()};
    offer.name += ", staged input";
    return offer;
}

Offer with_staged_output(Offer offer) {
    Contraction& problem = offer.problem;
    const Shape extents = problem.output.extents;
    const int slot = add_tensor(offer, extents);
    Builder pass(extents);
    const kernel::Id sum = load_dense(pass, slot, problem.operand_type, extents);
    pass.splice(problem.output, pass.axes(), std::span(&sum, 1));
    pass.set_live(problem.output.live);
    offer.after = kernel_stage(std::move(pass).finish(), "output");
    Builder hook(extents);
    hook.store(slot, problem.operand_type, kernel::flatten(hook.axes(), extents),
               hook.argument(0, problem.operand_type));
    hook.set_live(problem.output.live);
    problem.output = std::move(hook).finish();
    offer.name += ", staged output";
    return offer;
}

std::vector<Offer> make_offers(const Contraction& problem) {
    const auto is_plain = [&](const kernel::View& view, const Kernel& hook) {
        return view.type == problem.operand_type && view.is_dense(hook.extents);
    };
    std::vector<Offer> offers{{problem}};
    const std::optional<kernel::View> input = match_view(problem.inputs[0]);
    if (problem.inputs.size() > 1 || !input || !is_plain(*input, problem.inputs[0])) {
        offers.push_back(with_staged_input(offers[0]));
    }
    const std::optional<kernel::Epilogue> output = match_epilogue(problem.output);
    if (!output || problem.output.code.size() > 1 || !is_plain(output->destination, problem.output)) {
        for (std::size_t i = 0, count = offers.size(); i < count; ++i) offers.push_back(with_staged_output(offers[i]));
    }
    return offers;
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

std::vector<kernel::SlotUse> slots_of(const Offer& offer, bool packed) {
    const Contraction& problem = offer.problem;
    std::vector<kernel::SlotUse> slots = slots_used(problem.output);
    for (const Contraction& layer : offer.followers)
        std::ranges::copy(slots_used(layer.output), std::back_inserter(slots));
    for (const Kernel& hook : problem.inputs) std::ranges::copy(slots_used(hook), std::back_inserter(slots));
    if (packed) {
        slots.push_back({problem.packed_slot, problem.operand_type, false});
    } else {
        std::ranges::copy(slots_used(problem.weights), std::back_inserter(slots));
    }
    std::ranges::sort(slots, {}, &kernel::SlotUse::slot);
    slots.erase(std::ranges::unique(slots, {}, &kernel::SlotUse::slot).begin(), slots.end());
    return slots;
}

Route provider_route(const Offer& offer, const std::string& provider, device::Candidate candidate,
                     const std::string& problem_text, const device::Traits& traits) {
    Route route{provider,          candidate.variant + offer.name, candidate.estimated_seconds, {}, offer.extra_bytes,
                candidate.is_spare};
    for (const std::size_t bytes : offer.extra_bytes) route.estimated_seconds += pass_seconds(bytes, traits);
    if (candidate.packing) {
        route.extra_bytes.push_back(bytes_written(*candidate.packing));
        route.stages.push_back(kernel_stage(*candidate.packing, "weights"));
        route.stages.back().runs_once = offer.problem.constant_weights;
        if (!offer.problem.constant_weights) route.estimated_seconds += pass_seconds(route.extra_bytes.back(), traits);
    }
    if (offer.before) route.stages.push_back(*offer.before);
    route.stages.push_back({std::nullopt, std::move(candidate.build), slots_of(offer, candidate.packing.has_value()),
                            "", fmt::format("{} {}\n{}", provider, route.variant, problem_text)});
    if (offer.after) route.stages.push_back(*offer.after);
    return route;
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
    const device::Traits& traits = target.backend.traits();
    const std::string text = to_string(problem);
    std::vector<Route> routes;
    for (const Offer& offer : make_offers(problem)) {
        for (const auto& [name, provider] : target.providers) {
            for (device::Candidate& candidate : provider->propose(offer.problem)) {
                routes.push_back(provider_route(offer, name, std::move(candidate), text, traits));
            }
        }
    }
    routes.push_back(generated_route(problem, traits));
    return routes;
}

std::vector<Route> routes_for(const kernel::Chain& chain, const Target& target) {
    const Offer offer{chain.front(), {chain.begin() + 1, chain.end()}};
    const std::string text = to_string(chain);
    std::vector<Route> routes;
    for (const auto& [name, provider] : target.providers) {
        for (device::Candidate& candidate : provider->propose_chain(chain)) {
            routes.push_back(provider_route(offer, name, std::move(candidate), text, target.backend.traits()));
        }
    }
    return routes;
}

std::vector<Route> routes_for(const kernel::Recurrence& problem, const Target& target) {
    std::vector<kernel::SlotUse> slots = slots_used(problem);
    slots.push_back({problem.packed_slot, problem.weight_type, false});
    const std::string text = to_string(problem);
    std::vector<Route> routes;
    for (const auto& [name, provider] : target.providers) {
        for (device::Candidate& candidate : provider->propose_recurrence(problem)) {
            Stage packing = kernel_stage(candidate.packing.value(), "weights");
            packing.runs_once = problem.constant_weights;
            Stage steps{std::nullopt, std::move(candidate.build), slots, "",
                        fmt::format("{} {}\n{}", name, candidate.variant, text)};
            routes.push_back({name,
                              candidate.variant,
                              candidate.estimated_seconds,
                              {std::move(packing), std::move(steps)},
                              {bytes_written(*candidate.packing)}});
        }
    }
    return routes;
}

}  // namespace

std::string formula_of(const Stage& stage) {
    if (!stage.kernel) return stage.recipe;
    Kernel kernel = *stage.kernel;
    const auto renumber = [&](int& slot) {
        slot = static_cast<int>(std::ranges::find(stage.slots, slot, &kernel::SlotUse::slot) - stage.slots.begin());
    };
    for (kernel::Instruction& instruction : kernel.code) {
        if (instruction.kind == kernel::Instruction::Kind::load) renumber(instruction.slot);
    }
    for (kernel::Store& store : kernel.stores) renumber(store.slot);
    return to_string(kernel);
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
