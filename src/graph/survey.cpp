#include "graph/survey.hpp"

#include <algorithm>
#include <limits>

namespace ferrule::ir {
namespace {

/// Names that move together, as they must where a graph ties them to each other.
using Direction = std::vector<std::size_t>;

/// A line has all points within this of either end, which covers the period of any likely rounding.
constexpr std::int64_t dense_steps = 256;
constexpr std::int64_t sparse_points = 256;

/// All names, each pair, and each name alone.
std::vector<Direction> list_directions(std::size_t names) {
    std::vector<Direction> directions;
    if (names > 2) {
        Direction& all = directions.emplace_back();
        for (std::size_t name = 0; name < names; ++name) all.push_back(name);
    }
    for (std::size_t a = 0; a < names && names <= 6; ++a) {
        for (std::size_t b = a + 1; b < names; ++b) directions.push_back({a, b});
    }
    for (std::size_t name = 0; name < names; ++name) directions.push_back({name});
    return directions;
}

/// Points in ascending order, `origin` among them.
std::vector<Point> line_through(const Point& origin, const Direction& direction, const Point& lowest,
                                const Point& highest) {
    std::int64_t first = std::numeric_limits<std::int64_t>::min();
    std::int64_t last = std::numeric_limits<std::int64_t>::max();
    for (const std::size_t name : direction) {
        first = std::max(first, lowest[name] - origin[name]);
        last = std::min(last, highest[name] - origin[name]);
    }
    // An odd stride meets every remainder of a power of two.
    const std::int64_t stride = ((last - first) / sparse_points) | 1;
    std::vector<Point> points;
    for (std::int64_t step = first; step <= last;) {
        Point& point = points.emplace_back(origin);
        for (const std::size_t name : direction) point[name] += step;
        const bool is_dense = step < first + dense_steps || step >= last - dense_steps;
        const std::int64_t next = is_dense ? step + 1 : std::min(step + stride, last - dense_steps);
        step = step < 0 ? std::min<std::int64_t>(next, 0) : next;
    }
    return points;
}

}  // namespace

const Shape& Survey::values(Register source) {
    while (std::ssize(columns_) <= source) {
        const ExtentTape::Operation& operation = tape_->operations()[columns_.size()];
        Shape column(points_.size(), operation.left);
        if (operation.kind == ExtentTape::Kind::name) {
            std::ranges::transform(points_, column.begin(), [&](const Point& point) { return point[columns_.size()]; });
        } else if (operation.kind != ExtentTape::Kind::number) {
            std::ranges::transform(columns_[operation.left], columns_[operation.right], column.begin(),
                                   [&](std::int64_t a, std::int64_t b) { return operation.apply(a, b); });
        }
        columns_.push_back(std::move(column));
    }
    return columns_[source];
}

std::vector<Point> Survey::obeying(std::span<const ExtentRule> rules) {
    std::vector<char> broken(points_.size());
    for (const ExtentRule& rule : rules) {
        const Shape& left = values(rule.left);
        const Shape& right = values(rule.right);
        for (std::size_t i = 0; i < broken.size(); ++i) {
            if (!rule.holds(left[i], right[i])) broken[i] = 1;
        }
    }
    std::vector<Point> kept;
    for (std::size_t i = 0; i < broken.size(); ++i) {
        if (broken[i] == 0) kept.push_back(points_[i]);
    }
    return kept;
}

std::vector<Point> explore(const ExtentTape& tape, std::span<const ExtentRule> rules, const Point& example,
                           const Point& lowest, const Point& highest) {
    std::vector<Point> points{example};
    const auto walk = [&](const Point& origin, const Direction& direction) {
        const std::vector<Point> line = Survey(tape, line_through(origin, direction, lowest, highest)).obeying(rules);
        points.insert(points.end(), line.begin(), line.end());
        return line.back();
    };
    const std::vector<Direction> directions = list_directions(example.size());
    Point top = example;
    for (const Direction& direction : directions) top = walk(top, direction);
    if (top != example && directions.size() > 1) {
        for (const Direction& direction : directions) walk(top, direction);
    }
    return points;
}

}  // namespace ferrule::ir
