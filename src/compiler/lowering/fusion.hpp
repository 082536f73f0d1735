#pragma once

#include <optional>
#include <vector>

#include "graph/graph.hpp"
#include "kernel/index.hpp"

namespace ferrule::compiler {

/// The nodes of one kernel, around a leader whose iteration space they share.
struct Group {
    /// A contraction, reduction, scan or traced kernel, or else the first value that had to be stored.
    ir::ValueId leader = 0;
    /// The logical shape that the kernel runs over, and the order of its axes in memory.
    Shape space;
    Axes order;
    /// The axes that it reduces or scans along.
    Axes row;
    /// The values that it computes, and stores if another group reads them.
    std::vector<ir::ValueId> members;
    /// True if it computes the same in every run.
    bool constant = false;
    /// The value whose shape `space` is.
    ir::ValueId domain = 0;
};

/// Says that each point of a group has one element of a value at hand.
struct Anchor {
    std::size_t group = 0;
    /// That element's coordinates, over the axes of the group's space.
    kernel::Coordinates coordinates;

    friend bool operator==(const Anchor&, const Anchor&) = default;
};

/// A value is an input or constant, a member of one group, or else *inlined*: each kernel that needs one of its
/// elements works it out from its operands. A view of a member is inlined elsewhere, but has an anchor in the member's
/// group.
struct Fusion {
    /// Each reads only earlier groups and constant ones.
    std::vector<Group> groups;
    std::vector<std::optional<Anchor>> anchors;
    std::vector<bool> is_member;
    /// Whether a contraction reads the value, perhaps through views.
    std::vector<bool> feeds_contraction;
    /// Whether the value is worked out once.
    std::vector<bool> is_constant;
};

/// Divides a simplified graph with isolated outputs into kernels.
Fusion fuse(const ir::Graph& graph, const std::vector<Axes>& layouts);

}  // namespace ferrule::compiler
