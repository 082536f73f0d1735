#pragma once

#include <functional>
#include <map>

#include "compiler/tiling/division.hpp"

namespace ferrule::compiler::tiling {

/// The numbers of tiles along the dimensions of a division.
struct Grid {
    Shape counts;
    /// The work of all tiles, over that of the whole graph.
    double overhead = 1;
};

/// Ever finer grids for one division. Each refines the last along the dimension where that saves most memory for the
/// work that it repeats, so a batch is used up before an image is cut, and tiles stay near to square.
class Ladder {
public:
    Ladder(const ir::Graph& graph, std::vector<Dimension> dimensions);

    const Division& division() const { return division_; }

    /// The coarsest grid that fits and has less than this overhead, or a cheaper one just after it. Finer grids are
    /// taken to fit as well.
    std::optional<Grid> find(const std::function<bool(const Grid&)>& fits, double overhead);
    /// The last grid before the tiles become too many or repeat too much.
    std::optional<Grid> finest();

private:
    /// What cutting along one dimension leaves of each node.
    struct Shares {
        /// By phase.
        Shape counts;
        /// By value: the share that one tile computes.
        std::vector<double> of_value;
    };
    struct Estimate {
        double work = 0;
        /// Only in proportion.
        double memory = 0;
        std::int64_t launches = 0;
    };

    const Shares& shares(std::size_t dimension, std::int64_t count);
    Estimate estimate(const Shape& counts);
    std::optional<Grid> refine(const Shape& counts);
    /// Null past the end.
    const Grid* rung(std::size_t index);

    Division division_;
    /// For each dimension, the most tiles that any phase can have.
    Shape limits_;
    std::map<std::pair<std::size_t, std::int64_t>, Shares> shares_;
    double whole_work_ = 0;
    std::vector<Grid> rungs_;
    bool is_complete_ = false;
};

/// The ways to divide a graph, the plainest first.
std::vector<Ladder> list_ladders(const ir::Graph& graph);

}  // namespace ferrule::compiler::tiling
