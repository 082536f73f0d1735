#include "compiler/selection/offers.hpp"

#include <algorithm>
#include <functional>
#include <set>

#include <fmt/core.h>

#include "base/dtype.hpp"
#include "base/math.hpp"
#include "base/shape.hpp"
#include "compiler/selection/split_depth.hpp"
#include "kernel/builder.hpp"
#include "kernel/patterns.hpp"

namespace ferrule::compiler {
namespace {

using kernel::Builder;
using kernel::Contraction;
using kernel::Coordinates;
using kernel::FilterGradient;
using kernel::Id;
using kernel::Kernel;

/// Gives a value at a point of a hook's space.
using Reader = std::function<Id(Builder&, const Coordinates&)>;

/// Adds a dense tensor in the slot `next_slot`, and gives that slot.
int add_tensor(Staging& staging, int& next_slot, const Shape& extents, DType type) {
    staging.extra_bytes.push_back(element_count(extents) * size_of(type));
    return next_slot++;
}

Kernel filling_pass(int slot, DType type, const Shape& extents, const Reader& read, kernel::Guard live = {}) {
    Builder pass(extents);
    pass.store(slot, type, kernel::flatten(pass.axes(), extents), read(pass, pass.axes()));
    pass.set_live(std::move(live));
    return std::move(pass).finish();
}

/// Runs a store hook in the order in which it writes memory. With several `parts`, the last coordinate that `read`
/// gets is the part, and the hook gets their sum.
Kernel storing_pass(const Kernel& hook, const Reader& read, std::int64_t parts = 1) {
    Axes order = all_axes(hook.rank());
    if (const auto view = hook.stores.empty() ? std::nullopt : match_view(hook.stores[0], hook.rank())) {
        std::ranges::stable_sort(order, {}, [&](int axis) { return -view->strides[axis]; });
    }
    Shape extents = permuted(hook.extents, order);
    if (parts > 1) extents.push_back(parts);
    Builder pass(extents, parts > 1 ? 1 : 0);
    const Coordinates point = permuted(pass.axes(), inverse(order));
    Coordinates at = point;
    if (parts > 1) at.push_back(pass.axes().back());
    const Id sum = parts > 1 ? pass.reduce(Op::add, read(pass, at)) : read(pass, at);
    pass.splice(hook, point, std::span(&sum, 1));
    pass.set_live(hook.live.substitute(point));
    return std::move(pass).finish();
}

Kernel dense_store_hook(int slot, DType type, const Shape& extents, kernel::Guard live = {}) {
    const Reader sum = [&](Builder& hook, const Coordinates& /*at*/) { return hook.argument(0, type); };
    return filling_pass(slot, type, extents, sum, std::move(live));
}

Offer<Contraction> with_staged_input(Offer<Contraction> offer) {
    Contraction& problem = offer.problem;
    const Shape extents = problem.input_extents();
    const int slot = add_tensor(offer.staging, problem.packed_slot, extents, problem.operand_type);
    const kernel::Guard edges = problem.inputs[0].live;
    const kernel::AxisSet channels = kernel::AxisSet{1} << (extents.size() - 1);
    const Reader input = [&](Builder& pass, const Coordinates& at) { return load_input(pass, problem, at); };
    offer.staging.before.push_back(
        {filling_pass(slot, problem.operand_type, extents, input,
                      problem.is_pointwise() ? problem.output.live.without(channels) : edges),
         "input"});
    Builder hook(extents);
    hook.result(hook.load(slot, problem.operand_type, kernel::flatten(hook.axes(), extents)));
    hook.set_live(edges);
    problem.inputs = {std::move(hook).finish()};
    offer.staging.name += ", staged input";
    return offer;
}

Offer<Contraction> with_staged_output(Offer<Contraction> offer) {
    Contraction& problem = offer.problem;
    const Shape extents = problem.output.extents;
    const int slot = add_tensor(offer.staging, problem.packed_slot, extents, problem.operand_type);
    const Reader sum = [&](Builder& pass, const Coordinates& at) {
        return pass.load(slot, problem.operand_type, kernel::flatten(at, extents));
    };
    offer.staging.after.push_back({storing_pass(problem.output, sum), "output"});
    problem.output = dense_store_hook(slot, problem.operand_type, extents, problem.output.live);
    offer.staging.name += ", staged output";
    return offer;
}

Offer<Contraction> with_split_depth(const Contraction& whole, const DepthSplit& split) {
    Offer<Contraction> offer{split_depth(whole, split), {fmt::format(", depth in {}", split.parts())}};
    const DType type = arithmetic_type(whole.operand_type);
    Shape extents = whole.output.extents;
    extents.back() *= split.parts();
    const int slot = add_tensor(offer.staging, offer.problem.packed_slot, extents, type);
    offer.problem.output = dense_store_hook(slot, type, extents);
    const Reader partial_sum = [&](Builder& pass, Coordinates at) {
        const kernel::Index part = at.back();
        at.pop_back();
        const kernel::Index group = (at.back() / whole.out_channels * split.parts()) + part;
        at.back() = (group * whole.out_channels) + (at.back() % whole.out_channels);
        return pass.load(slot, type, kernel::flatten(at, extents));
    };
    offer.staging.after.push_back({storing_pass(whole.output, partial_sum, split.parts()), "output"});
    return offer;
}

bool has_picture_for_weights(const Contraction& problem) {
    const auto is_wider_than_output = [](const kernel::SpatialAxis& axis) { return axis.window >= axis.output; };
    return !problem.constant_weights && !problem.is_bounded() && !problem.spatial.empty() &&
           std::ranges::all_of(problem.spatial, is_wider_than_output);
}

/// The samples and the channels of a filter's gradient are the channels and the samples of its contraction.
template <class List>
List with_ends_swapped(List list) {
    std::swap(list.front(), list.back());
    return list;
}

/// `channels` is the convolution's number of input channels, or more, of which the rest are zeros.
Offer<FilterGradient> as_filter_gradient(const Contraction& whole, std::int64_t channels) {
    Offer<FilterGradient> offer{
        {whole.in_channels, channels, whole.out_channels, {}, whole.operand_type, whole.allow_tf32},
        {channels == whole.batch ? ", as a filter's gradient" : fmt::format(", as one of {} channels", channels)}};
    FilterGradient& filter = offer.problem;
    for (const kernel::SpatialAxis& axis : whole.spatial) {
        filter.spatial.push_back({axis.input, axis.window, axis.output, axis.dilation, axis.stride, axis.padding});
    }
    const DType type = whole.operand_type;
    int next_slot = whole.packed_slot;
    const auto operand = [&](std::span<const Kernel> hooks, const Shape& extents, const Reader& read,
                             const char* name) {
        std::optional<kernel::View> view = match_view(hooks[0]);
        if (view) view->strides = with_ends_swapped(view->strides);
        if (view && with_ends_swapped(hooks[0].extents) == extents && view->is_plain(type, extents)) return view->slot;
        const int slot = add_tensor(offer.staging, next_slot, extents, type);
        offer.staging.before.push_back({filling_pass(slot, type, extents, read), name});
        return slot;
    };
    const Reader input = [&](Builder& pass, const Coordinates& at) {
        return load_input(pass, whole, with_ends_swapped(at));
    };
    const Reader gradient = [&](Builder& pass, const Coordinates& at) {
        return load_weight(pass, whole, with_ends_swapped(at));
    };
    filter.input_slot = operand(whole.inputs, filter.input_extents(), input, "input");
    filter.gradient_slot = operand({&whole.weights, 1}, filter.gradient_extents(), gradient, "weights");
    filter.result_slot = add_tensor(offer.staging, next_slot, filter.result_extents(), type);
    const Reader result = [&](Builder& pass, const Coordinates& at) {
        return pass.load(filter.result_slot, type, kernel::flatten(with_ends_swapped(at), filter.result_extents()));
    };
    offer.staging.after.push_back({storing_pass(whole.output, result), "output"});
    return offer;
}

}  // namespace

std::vector<Offer<Contraction>> make_offers(const Contraction& problem, const device::Traits& traits) {
    std::vector<Offer<Contraction>> offers;
    const auto add = [&](const Offer<Contraction>& offer) {
        offers.push_back(offer);
        if (!match_plain_input(offer.problem)) offers.push_back(with_staged_input(offer));
    };
    const DepthSplit split = choose_depth_split(problem, traits);
    if (split.parts() == 1 || (!has_picture_for_weights(problem) && problem.depth() <= most_depth)) add({problem});
    const std::optional<kernel::Epilogue> output = match_epilogue(problem.output);
    const bool is_simple = output && output->destination.is_plain(problem.operand_type, problem.output.extents);
    if (!is_simple || problem.output.code.size() > 1) {
        for (std::size_t i = 0, count = offers.size(); i < count; ++i) {
            offers.push_back(with_staged_output(offers[i]));
            offers.back().is_last_resort = is_simple;
        }
    }
    if (split.parts() > 1) add(with_split_depth(problem, split));
    return offers;
}

std::vector<Offer<FilterGradient>> make_filter_offers(const Contraction& problem) {
    if (problem.groups > 1 || !is_float(problem.operand_type) || !has_picture_for_weights(problem)) return {};
    std::set<std::int64_t> widths{problem.batch};
    // Tensor cores take channels in fours or eights.
    if (is_half(problem.operand_type)) widths.insert({round_up(problem.batch, 4), round_up(problem.batch, 8)});
    std::vector<Offer<FilterGradient>> offers;
    offers.reserve(widths.size());
    for (const std::int64_t channels : widths) offers.push_back(as_filter_gradient(problem, channels));
    return offers;
}

}  // namespace ferrule::compiler
