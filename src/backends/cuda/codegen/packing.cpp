#include "backends/cuda/codegen/packing.hpp"

#include "backends/gpu/hooks.hpp"
#include "base/math.hpp"

namespace ferrule::cuda {
namespace {

using kernel::Builder;
using kernel::Contraction;
using kernel::Coordinates;
using kernel::Guard;
using kernel::Id;
using kernel::Index;
using kernel::Kernel;

/// The channel in each column of a tile. Of every 8 columns a thread holds two, and this order makes those that it
/// holds neighbouring channels.
Index channel_in(const Index& column, int columns) {
    const std::int64_t lanes = lanes_out(columns);
    return kernel::offset_of(unflatten(column, {columns / (4 * lanes), lanes / 2, 4, 2}), {4 * lanes, 2, lanes, 1});
}

Id halo_weight(Builder& builder, const Contraction& problem, const Tiling& t, const Coordinates& at,
               const Index& channel) {
    const Shape window = problem.window_extents();
    const std::int64_t stride = problem.spatial[1].stride;
    const std::int64_t phase_taps = ceil_div(window[1], stride);
    const Index tap = at[3] / t.row_runs();
    const Index place = tap % window[1];
    const Coordinates taps{tap / window[1] % window[0], (place % phase_taps * stride) + (place / phase_taps)};
    const Index in_chunk = (tap / element_count(window) * t.row_runs()) + (at[3] % t.row_runs());
    return gpu::load_lane_weight(builder, problem, at[0], channel, taps, (at[2] * t.chunk_runs) + in_chunk, run_lanes,
                                 at[5], Guard::less(in_chunk, t.chunk_runs));
}

/// A hook that gives the first layer's packed weights.
Kernel first_weights(const Contraction& problem, const Geometry& g) {
    const Tiling& t = g.tiling;
    Builder builder({problem.groups, g.column_sets, t.parts * g.chunks, 2 * g.steps, t.columns, run_lanes});
    const Coordinates at = builder.axes();
    const Index channel = (at[1] * t.columns) + channel_in(at[4], t.columns);
    builder.result(t.halo ? halo_weight(builder, problem, t, at, channel)
                          : gpu::load_row_weight(builder, problem, at[0], channel, (at[2] * t.chunk_runs) + at[3],
                                                 run_lanes, at[5]));
    return std::move(builder).finish();
}

/// A later layer's input is the sums of the one before, so its depth is in the order of that layer's columns.
Kernel later_weights(const Contraction& layer, int depth, int columns) {
    Builder builder({depth / run_lanes, columns, run_lanes});
    builder.result(gpu::load_link_weight(builder, layer, channel_in(builder.axis(1), columns),
                                         channel_in((builder.axis(0) * run_lanes) + builder.axis(2), depth)));
    return std::move(builder).finish();
}

}  // namespace

Kernel pack_weights(const kernel::Chain& chain, const Geometry& geometry) {
    std::vector<Kernel> parts;
    for (std::size_t i = 1; i < chain.size(); ++i)
        parts.push_back(later_weights(chain[i], chain_columns(chain, i - 1), chain_columns(chain, i)));
    parts.push_back(first_weights(chain[0], geometry));
    return gpu::pack_in_turn(chain[0], parts);
}

}  // namespace ferrule::cuda
