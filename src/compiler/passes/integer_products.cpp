#include <algorithm>
#include <optional>

#include "compiler/passes/passes.hpp"
#include "compiler/passes/rewrite.hpp"

// Every fast provider multiplies floats, and an f32 holds each whole number up to 2^24. A product of small integers is
// therefore exact in f32, in any order of summation, as long as it has few enough terms.

namespace ferrule::compiler {
namespace {

using ir::Graph;
using ir::Node;
using ir::ValueId;

constexpr std::int64_t exact_limit = std::int64_t{1} << 24;
/// Each part is a multiple of this many terms. Shorter ones would cost more than they save.
constexpr std::int64_t fewest_terms = 256;

struct Interval {
    std::int64_t low = 0;
    std::int64_t high = 0;

    std::int64_t magnitude() const { return std::max(-low, high); }
};

/// Where the elements of an integer lie, if the last few nodes before it show that.
std::optional<Interval> interval_of(const Graph& graph, ValueId value, int depth = 8) {
    const Node& node = graph.producer(value);
    const DType dtype = graph.type(value).dtype;
    if (dtype == u8 || dtype == i8) return dtype == u8 ? Interval{0, 255} : Interval{-128, 127};
    if (dtype != i32 || depth == 0) return std::nullopt;
    const auto operand = [&](int i) { return interval_of(graph, node.operands[i], depth - 1); };
    if (node.is<ir::Cast, ir::Reshape, ir::Permute, ir::Broadcast, ir::Slice>()) return operand(0);
    const auto* map = node.as<ir::Map>();
    if (map == nullptr || map->op != Op::sub) return std::nullopt;
    const std::optional<Interval> a = operand(0);
    const std::optional<Interval> b = operand(1);
    return a && b ? std::optional(Interval{a->low - b->high, a->high - b->low}) : std::nullopt;
}

/// How many terms of a node can be summed exactly in f32, or 0.
std::int64_t exact_terms(const Graph& graph, const Node& node) {
    if (!node.is<ir::Matmul>() || graph.type(node.operands[0]).dtype != i32) return 0;
    const std::optional<Interval> a = interval_of(graph, node.operands[0]);
    const std::optional<Interval> b = interval_of(graph, node.operands[1]);
    return a && b ? exact_limit / a->magnitude() / b->magnitude() : 0;
}

/// `count` elements from `start` on, along an axis that is counted from the end.
ValueId part_of(Graph& graph, ValueId value, std::size_t from_end, std::int64_t start, std::int64_t count) {
    const Extents shape = graph.type(value).shape;
    ir::Slice slice{Extents(shape.size(), 0), Shape(shape.size(), 1), shape};
    slice.starts[shape.size() - from_end] = start;
    slice.shape[shape.size() - from_end] = count;
    return graph.add(std::move(slice), {value});
}

ValueId in_parts(Graph& graph, const Node& node, std::int64_t terms, std::int64_t part) {
    const ValueId left = graph.add(ir::Cast{f32}, {node.operands[0]}, node.source);
    const ValueId right = graph.add(ir::Cast{f32}, {node.operands[1]}, node.source);
    const auto product = [&](std::int64_t start) {
        const std::int64_t count = std::min(part, terms - start);
        const std::vector factors{part_of(graph, left, 1, start, count), part_of(graph, right, 2, start, count)};
        return graph.add(ir::Cast{i32}, {graph.add(ir::Matmul{}, factors, node.source)}, node.source);
    };
    ValueId total = product(0);
    for (std::int64_t start = part; start < terms; start += part) {
        total = graph.add(ir::Map{Op::add}, {total, product(start)}, node.source);
    }
    return total;
}

}  // namespace

Graph multiply_integers_as_floats(const Graph& graph) {
    return rewrite(graph, [](Graph& result, const Node& node) {
        const std::int64_t part = exact_terms(result, node) / fewest_terms * fewest_terms;
        const std::int64_t terms = part > 0 ? result.type(node.operands[0]).shape.back().number().value_or(0) : 0;
        return terms > 0 ? in_parts(result, node, terms, part) : result.add(node)[0];
    });
}

}  // namespace ferrule::compiler
