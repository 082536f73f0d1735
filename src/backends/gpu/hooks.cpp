#include "backends/gpu/hooks.hpp"

#include <algorithm>
#include <map>

#include "backends/gpu/lanes.hpp"
#include "base/math.hpp"
#include "kernel/transform.hpp"

namespace ferrule::gpu {
namespace {

using kernel::Builder;
using kernel::Contraction;
using kernel::Coordinates;
using kernel::Guard;
using kernel::Id;
using kernel::Index;
using kernel::Kernel;

std::int64_t channels_of(const Contraction& problem, const Kernel& hook) {
    return hook.extents.back() / problem.groups;
}

Guard within(const Coordinates& at, const Shape& extents) {
    Guard guard;
    for (std::size_t axis = 0; axis < at.size(); ++axis) guard = guard && Guard::within(at[axis], extents[axis]);
    return guard;
}

/// The store hook over (group, points..., channel), where `locate` turns the points into (batch, output...).
Kernel output_over(const Contraction& problem, const Shape& points, int lanes,
                   const std::function<Coordinates(const Coordinates&)>& locate) {
    Shape extents{problem.groups};
    extents.insert(extents.end(), points.begin(), points.end());
    extents.push_back(problem.out_channels);
    const Coordinates axes = Builder(extents).axes();
    Coordinates at = locate({axes.begin() + 1, axes.end() - 1});
    at.push_back((axes.front() * problem.out_channels) + axes.back());
    return widen(reindex(problem.output, extents, 0, at), static_cast<int>(extents.size()) - 1, lanes);
}

Shape output_points(const Contraction& problem) {
    return {problem.output.extents.begin(), problem.output.extents.end() - 1};
}

/// Reads one lane of a run at `point`, which is (batch, input...), from the load hooks in [first, last), or gives 0.
Id load_lane(Builder& builder, const Contraction& problem, const Index& group, const Coordinates& point,
             const Index& run, int lanes, int lane, const Guard& guard, std::size_t first, std::size_t last) {
    const Shape boundaries = run_boundaries(problem, lanes);
    Id value = builder.constant(Literal::of(problem.operand_type, 0));
    for (std::size_t i = first; i < std::min(last, problem.inputs.size()); ++i) {
        const Kernel& hook = problem.inputs[i];
        const Index channel = ((run - boundaries[i]) * lanes) + lane;
        const Guard inside = guard && within(point, hook.extents) && hook.live.substitute(point) &&
                             Guard::within(channel, channels_of(problem, hook));
        Coordinates at = point;
        at.push_back((group * problem.in_channels) + channel);
        if (!inside.never()) value = builder.choose(inside, builder.splice(hook, at, {}, inside)[0], value);
    }
    return value;
}

/// A run of `row_input` as a tap and a run of channels.
struct TapRun {
    TapRun(const Contraction& problem, const Index& position, int lanes) {
        Shape extents = problem.window_extents();
        extents.push_back(count_runs(problem, lanes));
        exists = Guard::less(position, element_count(extents));
        taps = unflatten(position, extents);
        run = taps.back();
        taps.pop_back();
    }

    Guard exists;
    Coordinates taps;
    Index run;
};

}  // namespace

Shape run_boundaries(const Contraction& problem, int lanes) {
    Shape boundaries{0};
    for (const Kernel& hook : problem.inputs)
        boundaries.push_back(boundaries.back() + ceil_div(channels_of(problem, hook), lanes));
    return boundaries;
}

std::int64_t count_runs(const Contraction& problem, int lanes) {
    return run_boundaries(problem, lanes).back();
}

Id load_lane_weight(Builder& builder, const Contraction& problem, const Index& group, const Index& out_channel,
                    const Coordinates& taps, const Index& run, int lanes, const Index& lane, const Guard& guard) {
    const Shape boundaries = run_boundaries(problem, lanes);
    const Guard exists =
        guard && Guard::less(out_channel, problem.out_channels) && within(taps, problem.window_extents());
    Id value = builder.constant(Literal::of(problem.operand_type, 0));
    std::int64_t earlier_channels = 0;
    for (std::size_t i = 0; i < problem.inputs.size(); ++i) {
        const std::int64_t channels = channels_of(problem, problem.inputs[i]);
        const Index channel = ((run - boundaries[i]) * lanes) + lane;
        const Guard inside = exists && Guard::within(channel, channels);
        Coordinates at{(group * problem.out_channels) + out_channel};
        at.insert(at.end(), taps.begin(), taps.end());
        at.push_back(channel + earlier_channels);
        value = builder.choose(inside, load_weight(builder, problem, at, inside), value);
        earlier_channels += channels;
    }
    return value;
}

Kernel row_input(const Contraction& problem, int lanes, std::int64_t rows, std::int64_t runs) {
    Builder builder({problem.groups, rows, runs});
    const TapRun depth(problem, builder.axis(2), lanes);
    Coordinates point = unflatten(builder.axis(1), output_points(problem));
    for (std::size_t i = 0; i < problem.spatial.size(); ++i) {
        const kernel::SpatialAxis& axis = problem.spatial[i];
        point[i + 1] = (point[i + 1] * axis.stride) + (depth.taps[i] * axis.dilation) - axis.padding;
    }
    const Guard exists = depth.exists && Guard::less(builder.axis(1), problem.rows());
    for (int lane = 0; lane < lanes; ++lane) {
        builder.result(
            load_lane(builder, problem, builder.axis(0), point, depth.run, lanes, lane, exists, 0, SIZE_MAX));
    }
    return std::move(builder).finish();
}

Id load_row_weight(Builder& builder, const Contraction& problem, const Index& group, const Index& out_channel,
                   const Index& run, int lanes, const Index& lane) {
    const TapRun depth(problem, run, lanes);
    return load_lane_weight(builder, problem, group, out_channel, depth.taps, depth.run, lanes, lane, depth.exists);
}

Kernel image_input(const Contraction& problem, int lanes, const Shape& positions, std::int64_t runs, std::size_t first,
                   std::size_t last) {
    Shape extents{problem.groups, problem.batch};
    extents.insert(extents.end(), positions.begin(), positions.end());
    extents.push_back(runs);
    Builder builder(extents);
    const Coordinates axes = builder.axes();
    Coordinates point(axes.begin() + 1, axes.end() - 1);
    for (std::size_t i = 0; i < problem.spatial.size(); ++i) point[i + 1] = point[i + 1] - problem.spatial[i].padding;
    for (int lane = 0; lane < lanes; ++lane) {
        builder.result(load_lane(builder, problem, axes.front(), point, axes.back(), lanes, lane, {}, first, last));
    }
    return std::move(builder).finish();
}

Kernel image_output(const Contraction& problem, int lanes) {
    return output_over(problem, output_points(problem), lanes, [](const Coordinates& at) { return at; });
}

Kernel row_output(const Contraction& problem, int lanes) {
    return output_over(problem, {problem.rows()}, lanes,
                       [&](const Coordinates& at) { return unflatten(at[0], output_points(problem)); });
}

Contraction padded_link(Contraction layer, std::int64_t channels) {
    Shape extents = layer.output.extents;
    extents.back() = channels;
    Builder builder(extents);
    const Guard exists = Guard::less(builder.axes().back(), layer.out_channels);
    const Id result = builder.splice(layer.output, builder.axes(), {}, exists)[0];
    builder.result(builder.choose(exists, result, builder.constant(Literal::of(f32, 0))));
    layer.output = std::move(builder).finish();
    layer.out_channels = channels;
    return layer;
}

Id load_link_weight(Builder& builder, const Contraction& layer, const Index& out_channel, const Index& in_channel) {
    Coordinates at(layer.weights.extents.size());
    at.front() = out_channel;
    at.back() = in_channel;
    return load_weight(builder, layer, at,
                       Guard::less(out_channel, layer.out_channels) && Guard::less(in_channel, layer.in_channels));
}

Kernel pack_in_turn(const Contraction& problem, std::span<const Kernel> parts) {
    std::int64_t total = 0;
    for (const Kernel& part : parts) total += element_count(part.extents);
    Builder builder({total});
    Index position = builder.axis(0);
    for (const Kernel& part : parts) {
        const Guard inside = Guard::within(position, element_count(part.extents));
        const Id weight = builder.splice(part, unflatten(position, part.extents), {}, inside)[0];
        builder.store(problem.packed_slot, problem.operand_type, builder.axis(0), weight, inside);
        position = position - element_count(part.extents);
    }
    return std::move(builder).finish();
}

Kernel tile_test(const Kernel& output, const Shape& tile) {
    Builder builder(output.extents);
    Coordinates last = builder.axes();
    for (std::size_t axis = 0; axis < last.size(); ++axis) last[axis] = last[axis] + (tile[axis] - 1);
    builder.result(builder.condition(output.live.somewhere(builder.axes(), last)));
    return std::move(builder).finish();
}

double least_traffic(const Contraction& problem) {
    std::map<int, std::int64_t> bytes;
    const auto count_hook = [&](const Kernel& hook) {
        const auto count = [&](const auto& access) {
            // A tile of a large tensor reaches across much that it does not touch.
            const std::int64_t elements =
                std::min(access.index.highest() - access.index.lowest() + 1, element_count(hook.extents));
            bytes[access.slot] = std::max<std::int64_t>(bytes[access.slot], elements * size_of(access.type));
        };
        for (const kernel::Instruction& load : hook.code) {
            if (load.kind == kernel::Instruction::Kind::load) count(load);
        }
        std::ranges::for_each(hook.stores, count);
    };
    std::ranges::for_each(problem.inputs, count_hook);
    count_hook(problem.output);
    auto total = static_cast<double>(element_count(problem.weights.extents) * size_of(problem.operand_type));
    for (const auto& entry : bytes) total += static_cast<double>(entry.second);
    return total;
}

}  // namespace ferrule::gpu
