#pragma once

#include "graph/graph.hpp"

// Passes from one specialised graph to another.

namespace ferrule::compiler {

/// Replaces each storage type by its code, a u8, so that no back end meets one.
ir::Graph erase_storage_types(const ir::Graph& graph);

/// Computes only once what several nodes compute alike, as a gradient does that needs the inside of a composite.
ir::Graph share_duplicates(const ir::Graph& graph);

/// Computes matrix products of 8-bit integers in f32, in parts that are short enough to be exact. It is only for a
/// target that keeps f32 as it is.
ir::Graph multiply_integers_as_floats(const ir::Graph& graph);

/// Drops nodes that do nothing, turns regular gathers into slices, moves zero padding into convolutions, and
/// divides wide concatenations. Afterwards only a traced kernel can have an empty operand.
ir::Graph simplify(const ir::Graph& graph);

/// Moves constant factors for each channel that follow a convolution or matrix product, such as a batch norm's, into
/// its weights, and leaves at most one bias.
ir::Graph fold_scales(const ir::Graph& graph);

/// Computes small constants on the host. Large ones, such as scaled weights, are left for the device to compute once.
ir::Graph fold_constants(const ir::Graph& graph);

/// Drops dead nodes and gives each output a `Reshape` of its own, which nothing else reads. An output's layout and type
/// are the caller's, and this keeps them from binding the value that it copies.
ir::Graph isolate_outputs(const ir::Graph& graph);

/// Constants with more elements than this are neither folded nor compared by content.
inline constexpr std::int64_t small_constant_size = 16384;

/// A value that takes more nodes than this to work out is stored. It bounds a kernel's code and its number of buffers.
inline constexpr int max_inlined_nodes = 96;

}  // namespace ferrule::compiler
