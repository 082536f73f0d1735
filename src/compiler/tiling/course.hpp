#pragma once

#include <optional>
#include <vector>

#include "graph/graph.hpp"

// Which nodes can be cut along which axes. A node that is cut keeps its strides and its padding, and only its extents
// shrink. Next to a cut it therefore computes wrong values, which the overlap of the tiles keeps out of every result.

namespace ferrule::compiler::tiling {

/// Elements at the two ends of an axis.
struct Margins {
    std::int64_t before = 0;
    std::int64_t after = 0;

    friend bool operator==(const Margins&, const Margins&) = default;
};

/// How one operand follows a cut of its reader.
struct Link {
    /// Nothing if every tile needs all of the operand.
    std::optional<int> axis{};
    std::int64_t extent = 0;
    /// A cut moves by this many elements when the reader's moves by `Course::step`.
    std::int64_t step = 1;
    Margins padding{};
    /// For a gather at constant positions, whose operand may be cut anywhere: what each element of the result leaves
    /// unread.
    std::vector<Margins> unread{};
};

/// How a node is cut along one axis.
struct Course {
    /// An axis of the result or, for a sum, of `summed_operand`.
    int axis = 0;
    std::int64_t extent = 0;
    std::int64_t step = 1;
    /// One for each operand.
    std::vector<Link> links{};

    /// What a tile can do without of an operand, if `spare` of the node's own axis is not asked of it.
    Margins spare_of(const Link& link, Margins spare) const;
};

/// Nothing if each part of the result along that axis may need all of an operand's. `constant` is from
/// `find_constants`.
std::optional<Course> course_of_result(const ir::Graph& graph, const ir::Node& node, int axis,
                                       const std::vector<bool>& constant);

/// The operand along whose axes a reduction, matrix product or filter gradient sums.
std::optional<ir::ValueId> summed_operand(const ir::Node& node);

/// Nothing unless the node sums along that axis of `summed_operand`, so that each tile gives a part of the sum.
std::optional<Course> course_of_sum(const ir::Graph& graph, const ir::Node& node, int axis);

/// What joins the parts of a sum.
Op combining_op(const ir::Node& node);

}  // namespace ferrule::compiler::tiling
