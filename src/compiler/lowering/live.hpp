#pragma once

#include "graph/graph.hpp"
#include "kernel/builder.hpp"

// In a bounded graph a tensor has room for its largest shape, and a call's elements are a *live* box in its corner.
// What lies outside is garbage, which must never reach a live result. In any other graph all extents are numbers, and
// these functions give the plain answer.

namespace ferrule::compiler {

/// An extent that is never negative.
kernel::Index index_of(const ir::Graph& graph, const Extent& extent);
/// True if the extent differs from call to call.
bool is_open(const ir::Graph& graph, const Extent& extent);
bool same_extents(const ir::Graph& graph, const Extents& a, const Extents& b);

/// True if anything about the node differs from call to call.
bool has_open_extents(const ir::Graph& graph, const ir::Node& node);
/// True if an element of the result may depend on the call's extents, and not only whether it is live.
bool reads_extents(const ir::Graph& graph, const ir::Node& node);

/// Holds where the coordinates are below the value's extents in this call, along `axes` or else along all.
kernel::Guard is_live(const ir::Graph& graph, ir::ValueId value, const kernel::Coordinates& at, const Axes& axes);
kernel::Guard is_live(const ir::Graph& graph, ir::ValueId value, const kernel::Coordinates& at);

/// True if a reshape moves the live elements just as the same reshape of the whole room would.
bool reshapes_room(const ir::Graph& graph, const ir::Node& reshape);
/// Where an element of a reshape's result lies in its operand.
kernel::Coordinates before_reshape(kernel::Builder& builder, const ir::Graph& graph, const ir::Node& reshape,
                                   const kernel::Coordinates& at);

/// The element that a position outside an open axis repeats. The result is inside the room, whatever the position.
kernel::Index fold_into_live(kernel::Builder& builder, const kernel::Index& position, const kernel::Index& extent,
                             ir::PadMode mode);

/// The position of a live element in a row-major array of the value's shape in this call.
kernel::Index packed_offset(kernel::Builder& builder, const ir::Graph& graph, ir::ValueId value,
                            const kernel::Coordinates& at);

}  // namespace ferrule::compiler
