#pragma once

#include "kernel/builder.hpp"
#include "kernel/contraction.hpp"

// A contraction's hooks as tiled templates call them. A template moves *runs* of `lanes` channels, so each load hook's
// channels are padded with zeros to whole runs, and the weights are packed to match.

namespace ferrule::gpu {

/// The runs of input channels at one point of one group.
std::int64_t count_runs(const kernel::Contraction& problem, int lanes);

/// The first run of each load hook, and last of all `count_runs`.
Shape run_boundaries(const kernel::Contraction& problem, int lanes);

/// Adds code that reads the weight for one lane of a run at one tap, or gives 0 for any coordinate outside the problem.
kernel::Id load_lane_weight(kernel::Builder& builder, const kernel::Contraction& problem, const kernel::Index& group,
                            const kernel::Index& out_channel, const kernel::Coordinates& taps, const kernel::Index& run,
                            int lanes, const kernel::Index& lane, const kernel::Guard& guard = {});

/// The left operand of the contraction seen as a matrix product, over (group, row, run), where a row is a point of the
/// output and the runs go through every tap in turn. It gives `lanes` values, and may be called anywhere below `rows`
/// and `runs`, which may exceed the problem's.
kernel::Kernel row_input(const kernel::Contraction& problem, int lanes, std::int64_t rows, std::int64_t runs);

/// Adds code that reads the weight for one lane of a run of `row_input`, or gives 0 outside the problem.
kernel::Id load_row_weight(kernel::Builder& builder, const kernel::Contraction& problem, const kernel::Index& group,
                           const kernel::Index& out_channel, const kernel::Index& run, int lanes,
                           const kernel::Index& lane);

/// The input over (group, batch, position..., run), where positions count from the start of the padding and may be
/// anything below `positions`. It gives `lanes` values from the load hooks in [first, last), and 0 for other runs.
kernel::Kernel image_input(const kernel::Contraction& problem, int lanes, const Shape& positions, std::int64_t runs,
                           std::size_t first = 0, std::size_t last = SIZE_MAX);

/// The store hook over (group, batch, output..., run), with `lanes` sums as arguments. It may be called only at points
/// of the problem, but its last run may overhang the channels.
kernel::Kernel image_output(const kernel::Contraction& problem, int lanes);

/// The same over (group, row, run).
kernel::Kernel row_output(const kernel::Contraction& problem, int lanes);

/// A layer that feeds the next of its chain, widened to `channels`. Its store hook gives zeros past its own.
kernel::Contraction padded_link(kernel::Contraction layer, std::int64_t channels);

/// Adds code that reads a weight of a chain's later layer, or gives 0 outside the layer.
kernel::Id load_link_weight(kernel::Builder& builder, const kernel::Contraction& layer,
                            const kernel::Index& out_channel, const kernel::Index& in_channel);

/// A kernel that fills the problem's packed slot with what each of some hooks gives over its space, one after another.
kernel::Kernel pack_in_turn(const kernel::Contraction& problem, std::span<const kernel::Kernel> parts);

/// A hook over the space of a store hook, which gives whether a tile of the given size that starts at the point has
/// any work that is live. In a plan that is not bounded it is the constant true.
kernel::Kernel tile_test(const kernel::Kernel& output, const Shape& tile);

/// The bytes that a contraction must at least move to and from memory.
double least_traffic(const kernel::Contraction& problem);

}  // namespace ferrule::gpu
