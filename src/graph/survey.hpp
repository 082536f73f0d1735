#pragma once

#include <deque>

#include "ferrule/shape.hpp"
#include "graph/extent_tape.hpp"

namespace ferrule::ir {

/// A number for each name of a tape.
using Point = Shape;

/// The values that a tape's registers take at some points. The tape may go on growing.
class Survey {
public:
    Survey(const ExtentTape& tape, std::vector<Point> points) : tape_(&tape), points_(std::move(points)) {}

    /// One for each point.
    const Shape& values(Register source);
    /// The points at which all the rules hold, in their order.
    std::vector<Point> obeying(std::span<const ExtentRule> rules);

private:
    const ExtentTape* tape_;
    std::vector<Point> points_;
    std::deque<Shape> columns_;
};

/// Points between `lowest` and `highest` at which the rules hold, as they do at `example`. They lie along lines through
/// the example and through the highest such point, and are densest at the ends, where extents have their extremes.
std::vector<Point> explore(const ExtentTape& tape, std::span<const ExtentRule> rules, const Point& example,
                           const Point& lowest, const Point& highest);

}  // namespace ferrule::ir
