#include "compiler/lowering/live.hpp"

#include <algorithm>
#include <utility>

#include "base/shape.hpp"
#include "graph/bounds.hpp"
#include "graph/names.hpp"

namespace ferrule::compiler {
namespace {

using kernel::Builder;
using kernel::Coordinates;
using kernel::Id;
using kernel::Index;

/// Neighbouring axes of one value.
struct Stretch {
    Extents extents;
    Shape room;

    Stretch(const ir::Graph& graph, ir::ValueId value, std::size_t begin, std::size_t end) {
        for (std::size_t axis = begin; axis < end; ++axis) {
            extents.push_back(graph.type(value).shape[axis]);
            room.push_back(index_of(graph, extents.back()).highest());
        }
    }

    /// True if the live elements are the first of the room in row-major order.
    bool is_live_at_front(const ir::Graph& graph) const {
        for (std::size_t axis = 1; axis < room.size(); ++axis) {
            const bool has_outer_steps = element_count(Shape(room.begin(), room.begin() + axis)) > 1;
            if (has_outer_steps && is_open(graph, extents[axis])) return false;
        }
        return true;
    }
};

/// Axes of a reshape's operand, and the axes of its result that hold the same elements.
struct Block {
    Stretch from;
    Stretch to;

    bool reshapes_room(const ir::Graph& graph) const {
        return from.is_live_at_front(graph) && to.is_live_at_front(graph) &&
               element_count(from.room) == element_count(to.room);
    }
};

/// For each axis, the number of elements from it on.
Extents suffix_products(Extents shape) {
    for (std::size_t axis = shape.size(); axis-- > 1;) shape[axis - 1] = shape[axis - 1] * shape[axis];
    return shape;
}

/// Cuts a reshape into as many blocks as it can, the outermost first.
std::vector<Block> find_blocks(const ir::Graph& graph, const ir::Node& node) {
    const Extents from = suffix_products(graph.type(node.operands[0]).shape);
    const Extents to = suffix_products(graph.type(node.results[0]).shape);
    std::vector<Block> blocks;
    std::size_t from_begin = 0;
    std::size_t to_begin = 0;
    const auto cut = [&](std::size_t from_end, std::size_t to_end) {
        blocks.push_back({{graph, node.operands[0], std::exchange(from_begin, from_end), from_end},
                          {graph, node.results[0], std::exchange(to_begin, to_end), to_end}});
    };
    for (std::size_t i = 1; i < from.size(); ++i) {
        for (std::size_t j = to_begin + 1; j < to.size(); ++j) {
            if (!graph.bounds()->same(from[i], to[j])) continue;
            cut(i, j);
            break;
        }
    }
    cut(from.size(), to.size());
    return blocks;
}

/// The row-major position among the live elements. An index cannot multiply by an extent, so it is a value.
Id live_position(Builder& builder, const ir::Graph& graph, std::span<const Index> at, std::span<const Extent> extents) {
    Id position = builder.index(at.empty() ? Index(0) : at[0]);
    for (std::size_t axis = 1; axis < at.size(); ++axis) {
        const Id outer = builder.map(Op::mul, {position, builder.index(index_of(graph, extents[axis]))});
        position = builder.map(Op::add, {outer, builder.index(at[axis])});
    }
    return position;
}

Coordinates unflatten_live(Builder& builder, const ir::Graph& graph, Id position, const Stretch& axes) {
    Coordinates at(axes.room.size());
    for (std::size_t axis = at.size(); axis-- > 0;) {
        if (axes.room[axis] == 1) continue;
        const Id extent = builder.index(index_of(graph, axes.extents[axis]));
        at[axis] =
            builder.clamp_to_index(axis == 0 ? position : builder.map(Op::rem, {position, extent}), axes.room[axis]);
        position = builder.map(Op::div, {position, extent});
    }
    return at;
}

}  // namespace

Index index_of(const ir::Graph& graph, const Extent& extent) {
    return graph.bounds() ? graph.bounds()->index(extent) : Index(extent.evaluate({}));
}

bool is_open(const ir::Graph& graph, const Extent& extent) {
    return graph.bounds() && !graph.bounds()->number(extent);
}

bool same_extents(const ir::Graph& graph, const Extents& a, const Extents& b) {
    return std::ranges::equal(
        a, b, [&](const Extent& x, const Extent& y) { return graph.bounds() ? graph.bounds()->same(x, y) : x == y; });
}

bool has_open_extents(const ir::Graph& graph, const ir::Node& node) {
    if (!graph.bounds() || node.is<ir::Constant>()) return false;
    const auto is_named = [&](ir::ValueId value) { return !ir::fixed_shape(graph.type(value).shape); };
    bool found = std::ranges::any_of(node.operands, is_named) || std::ranges::any_of(node.results, is_named);
    ir::Primitive primitive = node.primitive;
    for_each_extent(primitive, [&](Extent& extent) { found |= !extent.number(); });
    return found;
}

bool reads_extents(const ir::Graph& graph, const ir::Node& node) {
    return !node.is<ir::Iota, ir::Map, ir::Cast, ir::Permute, ir::Broadcast>() && has_open_extents(graph, node);
}

kernel::Guard is_live(const ir::Graph& graph, ir::ValueId value, const Coordinates& at, const Axes& axes) {
    kernel::Guard guard;
    for (const int axis : axes) {
        const Extent& extent = graph.type(value).shape[axis];
        if (is_open(graph, extent)) guard = guard && kernel::Guard::less(at[axis], index_of(graph, extent));
    }
    return guard;
}

kernel::Guard is_live(const ir::Graph& graph, ir::ValueId value, const Coordinates& at) {
    return is_live(graph, value, at, all_axes(at.size()));
}

bool reshapes_room(const ir::Graph& graph, const ir::Node& reshape) {
    return !has_open_extents(graph, reshape) ||
           std::ranges::all_of(find_blocks(graph, reshape),
                               [&](const Block& block) { return block.reshapes_room(graph); });
}

Coordinates before_reshape(Builder& builder, const ir::Graph& graph, const ir::Node& reshape, const Coordinates& at) {
    if (!has_open_extents(graph, reshape)) {
        return kernel::reshaped(at, graph.shape(reshape.results[0]), graph.shape(reshape.operands[0]));
    }
    Coordinates source;
    std::span<const Index> rest = at;
    for (const Block& block : find_blocks(graph, reshape)) {
        const std::span own = rest.first(block.to.room.size());
        rest = rest.subspan(own.size());
        const Coordinates part =
            block.reshapes_room(graph)
                ? kernel::reshaped(own, block.to.room, block.from.room)
                : unflatten_live(builder, graph, live_position(builder, graph, own, block.to.extents), block.from);
        source.insert(source.end(), part.begin(), part.end());
    }
    return source;
}

Index fold_into_live(Builder& builder, const Index& position, const Index& extent, ir::PadMode mode) {
    const std::int64_t room = extent.highest();
    if (mode == ir::PadMode::wrap) {
        const Id period = builder.index(extent);
        const Id positive = builder.map(Op::add, {builder.map(Op::rem, {builder.index(position), period}), period});
        return builder.clamp_to_index(builder.map(Op::rem, {positive, period}), room);
    }
    // The plan refuses a call that would mirror twice.
    const Index last = extent - 1;
    const std::int64_t gap = mode == ir::PadMode::symmetric ? 1 : 0;
    const bool mirrors = mode != ir::PadMode::edge;
    const Index forward = mirrors ? Index::max(position, Index(-gap) - position) : position;
    const Index inside = Index::min(forward, mirrors ? (last * 2) + gap - forward : last);
    // The remainder changes no value. It states a range that `min` hides.
    return Index::max(inside, 0) % room;
}

Index packed_offset(Builder& builder, const ir::Graph& graph, ir::ValueId value, const Coordinates& at) {
    const Extents& extents = graph.type(value).shape;
    const Shape room = graph.shape(value);
    std::size_t last_open = 0;
    for (std::size_t axis = 0; axis < room.size(); ++axis) last_open = is_open(graph, extents[axis]) ? axis : last_open;
    if (Stretch(graph, value, 0, room.size()).is_live_at_front(graph)) return kernel::flatten(at, room);

    // Only the start of a line along the last open axis is a value, so that the rest stays linear.
    Coordinates line(at.begin(), at.begin() + static_cast<std::ptrdiff_t>(last_open));
    line.emplace_back(0);
    const std::int64_t lines_room = element_count(Shape(room.begin(), room.begin() + std::ssize(line)));
    Coordinates within(last_open, 0);
    within.insert(within.end(), at.begin() + std::ssize(within), at.end());
    within[last_open] = within[last_open] + builder.as_index(live_position(builder, graph, line, extents), lines_room);
    return kernel::flatten(within, room);
}

}  // namespace ferrule::compiler
