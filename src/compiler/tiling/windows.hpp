#pragma once

#include <unordered_map>

#include "compiler/tiling/division.hpp"

namespace ferrule::compiler::tiling {

/// The part of an axis that each tile has. All parts are equally long and lie inside the axis, so that all tiles run
/// the same kernels, and a tile at the border of an image meets the padding where the whole image would.
struct Span {
    std::int64_t length = 0;
    /// One for each tile.
    Shape starts{};
};

/// For each tile, what it can do without.
using Spares = std::vector<Margins>;

/// The part of each node that each tile of a phase computes, along one dimension.
class Windows {
public:
    /// There are fewer than `count` tiles if some tensor is too short for that.
    Windows(const Division& division, const Phase& phase, std::size_t dimension, std::int64_t count);

    /// The most tiles that a phase can have along a dimension.
    static std::int64_t most_tiles(const Division& division, const Phase& phase, std::size_t dimension);

    std::int64_t count() const { return std::ssize(cuts_) - 1; }
    /// Null if there is one tile, or the value's node is not cut along this dimension.
    const Course* course(ir::ValueId value) const {
        return count() > 1 ? division_.course(dimension_, value) : nullptr;
    }
    /// For a node of the phase that has a course.
    const Span& span(ir::ValueId value) const { return spans_.at(value); }
    /// What such a node reads of an operand that is linked to it.
    Span reads(const ir::Node& node, std::size_t operand) const;
    /// Shares an axis out among the tiles, without overlap.
    Spares owned(std::int64_t extent) const;

private:
    /// What the readers of a value ask of it.
    struct Need {
        Spares spares;
        /// Windows that start at multiples of this suit the strides of all that follows.
        std::int64_t period = 1;
    };

    void ask(ir::ValueId value, const Spares& spares, std::int64_t period);
    void pass_on(const ir::Node& node);
    std::optional<Span> inherited(const ir::Node& node, const Spares& spares) const;
    void choose(const ir::Node& node);

    const Division& division_;
    std::size_t dimension_;
    /// Where the tiles meet, on the phase's shortest axis. The first is 0, and the last that axis's extent.
    Shape cuts_;
    std::unordered_map<ir::ValueId, Need> needs_;
    std::unordered_map<ir::ValueId, Span> spans_;
    /// For each value, the latest node behind it that is more than a view.
    std::unordered_map<ir::ValueId, ir::ValueId> sources_;
};

}  // namespace ferrule::compiler::tiling
