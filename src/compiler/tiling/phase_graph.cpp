#include "compiler/tiling/phase_graph.hpp"

#include <algorithm>
#include <map>

#include <fmt/core.h>

#include "base/overloaded.hpp"
#include "compiler/tiling/windows.hpp"
#include "graph/bound.hpp"

namespace ferrule::compiler::tiling {
namespace {

using ir::ValueId;

/// A window along one axis of a value.
struct Stretch {
    std::size_t dimension;
    int axis;
    Span span;
};

using Box = std::vector<Stretch>;

class PhaseBuilder {
public:
    PhaseBuilder(const Division& division, const Phase& phase, const Shape& counts)
        : division_(division), whole_(division.graph()), phase_(phase) {
        for (std::size_t dimension = 0; dimension < division.rank() && phase.is_tiled; ++dimension)
            result_.tiles *= windows_.emplace_back(division, phase, dimension, counts[dimension]).count();
    }

    PhaseGraph build() && {
        for (const ir::Node* node : phase_.nodes) add_member(*node);
        for (const ValueId value : phase_.kept) add_output(value, std::nullopt);
        for (const std::size_t port : phase_.outputs) add_output(whole_.outputs()[port].value, port);
        result_.graph = result_.tiles > 1 ? ir::bound_to_calls(graph_, calls_) : std::move(graph_);
        return std::move(result_);
    }

private:
    /// An extent that has these values in the tiles along one dimension.
    Extent by_tile(std::size_t dimension, const Shape& values) {
        if (std::ranges::count(values, values[0]) == std::ssize(values)) return values[0];
        const auto [entry, is_new] = names_.try_emplace({dimension, values}, fmt::format("tile {}", names_.size()));
        if (is_new) {
            std::int64_t inner = 1;
            for (const Windows& later : std::span(windows_).subspan(dimension + 1)) inner *= later.count();
            for (std::int64_t tile = 0; tile < result_.tiles; ++tile)
                calls_[entry->second].push_back(values[tile / inner % std::ssize(values)]);
        }
        return entry->second;
    }

    /// 1 in the first tile along a dimension, and else 0.
    Extent is_first(std::size_t dimension) {
        Shape values(windows_[dimension].count());
        values[0] = 1;
        return by_tile(dimension, values);
    }

    ValueId spread(ValueId value, const Extents& shape, std::optional<int> axis = std::nullopt) {
        Extents line(shape.size(), 1);
        if (axis) line[*axis] = shape[*axis];
        return graph_.add(ir::Broadcast{shape}, {graph_.add(ir::Reshape{line}, {value})});
    }

    ValueId spread(const Extent& number, const Extents& shape) {
        return spread(graph_.add(ir::as_constant_if_fixed(ir::ExtentList{{number}}), {}), shape);
    }

    ValueId is_less(ValueId a, ValueId b) { return graph_.add(ir::Map{Op::less}, {a, b}); }

    ValueId add_input(const PhaseGraph::Input& input) {
        result_.inputs.push_back(input);
        return graph_.add_input(std::to_string(result_.inputs.size()), whole_.type(input.value));
    }

    /// All of a value from outside the phase. No recursion, because a chain of constants may be as long as the model.
    ValueId bring_in(ValueId value) {
        const auto is_missing = [&](ValueId operand) { return !brought_in_.contains(operand); };
        for (std::vector pending{value}; is_missing(value);) {
            const ValueId next = pending.back();
            const bool repeats = division_.is_repeatable(next);
            const std::vector<ValueId>& operands = whole_.producer(next).operands;
            if (const auto missing = std::ranges::find_if(operands, is_missing); repeats && missing != operands.end()) {
                pending.push_back(*missing);
            } else {
                brought_in_[next] = repeats ? repeat(next) : add_input({next});
                pending.pop_back();
            }
        }
        return brought_in_[value];
    }

    /// Works a value out again, from operands that have been brought in.
    ValueId repeat(ValueId value) {
        ir::Node copy = whole_.producer(value);
        const std::size_t position = value - copy.results[0];
        for (ValueId& operand : copy.operands) operand = brought_in_.at(operand);
        return graph_.add(std::move(copy))[position];
    }

    Box box_of(ValueId value) const {
        Box box;
        for (std::size_t dimension = 0; dimension < windows_.size(); ++dimension) {
            if (const Course* course = windows_[dimension].course(value))
                box.push_back({dimension, course->axis, windows_[dimension].span(value)});
        }
        return box;
    }

    Extents shape_of(ValueId value, const Box& box) const {
        Extents shape = whole_.type(value).shape;
        for (const Stretch& stretch : box) shape[stretch.axis] = stretch.span.length;
        return shape;
    }

    /// A box of one of the reader's operands.
    ValueId read(const ir::Node& reader, ValueId value, Box box) {
        const ir::Node& node = whole_.producer(value);
        const bool is_local = division_.is_local(reader, value);
        if (!node.is<ir::Broadcast>() || box.empty()) {
            return is_local ? crop(members_.at(value), box_of(value), box) : crop(bring_in(value), {}, box);
        }
        // Cropping beneath a broadcast keeps a bias or a scale the constant that it is.
        const Extents shape = shape_of(value, box);
        const ValueId operand = node.operands[0];
        std::erase_if(box, [&](const Stretch& stretch) { return whole_.type(operand).shape[stretch.axis] == 1; });
        const ValueId part = is_local ? read(node, operand, std::move(box)) : crop(bring_in(operand), {}, box);
        return graph_.add(ir::Broadcast{shape}, {part}, node.source);
    }

    /// From a value that holds the box `have`, or everything if that is empty. What is wanted beyond it matters to no
    /// result, and repeats the edge so as to look like data.
    ValueId crop(ValueId value, const Box& have, const Box& wanted) {
        const Shape shape = graph_.shape(value);
        const Extents none(shape.size(), 0);
        ir::Pad pad{none, none, ir::PadMode::edge};
        ir::Slice slice{none, Shape(shape.size(), 1), ir::to_extents(shape)};
        for (const Stretch& stretch : wanted) {
            Shape offsets = stretch.span.starts;
            if (const auto own = std::ranges::find(have, stretch.dimension, &Stretch::dimension); own != have.end())
                std::ranges::transform(offsets, own->span.starts, offsets.begin(), std::minus());
            const auto [least, most] = std::ranges::minmax(offsets);
            const std::int64_t before = std::max<std::int64_t>(-least, 0);
            for (std::int64_t& offset : offsets) offset += before;
            pad.before[stretch.axis] = before;
            pad.after[stretch.axis] = std::max<std::int64_t>(most + stretch.span.length - shape[stretch.axis], 0);
            slice.starts[stretch.axis] = by_tile(stretch.dimension, offsets);
            slice.shape[stretch.axis] = stretch.span.length;
        }
        if (pad.before != none || pad.after != none) value = graph_.add(std::move(pad), {value});
        return slice.shape == graph_.type(value).shape ? value : graph_.add(std::move(slice), {value});
    }

    Placement place(const Stretch& stretch, std::int64_t extent, const Spares& spares) {
        Shape begins;
        Shape ends;
        for (std::size_t tile = 0; tile < spares.size(); ++tile) {
            begins.push_back(spares[tile].before - stretch.span.starts[tile]);
            ends.push_back(extent - spares[tile].after - stretch.span.starts[tile]);
        }
        return {stretch.axis, by_tile(stretch.dimension, stretch.span.starts), by_tile(stretch.dimension, begins),
                by_tile(stretch.dimension, ends)};
    }

    /// An operand of a total, with the identity wherever another tile adds the term.
    ValueId own_terms(const ir::Node& node, std::size_t operand, const Box& box, ValueId terms) {
        const ir::Type type = graph_.type(terms);
        const HostArray identity_element(identity(combining_op(node), type.dtype).to(type.dtype));
        const auto keep_where = [&](ValueId condition) {
            const ValueId nothing = spread(graph_.add(ir::Constant{identity_element}, {}), type.shape);
            terms = graph_.add(ir::Map{Op::select}, {condition, terms, nothing}, node.source);
        };
        for (std::size_t dimension = 0; dimension < windows_.size(); ++dimension) {
            const Course* course = windows_[dimension].course(node.results[0]);
            if (course == nullptr) {
                if (windows_[dimension].count() == 1) continue;
                keep_where(is_less(spread(Extent(0), type.shape), spread(is_first(dimension), type.shape)));
                continue;
            }
            const Link& link = course->links[operand];
            Spares spares = windows_[dimension].owned(course->extent);
            for (Margins& spare : spares) spare = course->spare_of(link, spare);
            const Stretch& stretch = *std::ranges::find(box, dimension, &Stretch::dimension);
            const Placement own = place(stretch, link.extent, spares);
            const ValueId position = spread(graph_.add(ir::Iota{stretch.span.length}, {}), type.shape, stretch.axis);
            if (own.begin != 0) keep_where(is_less(spread(own.begin - 1, type.shape), position));
            if (own.end != stretch.span.length) keep_where(is_less(position, spread(own.end, type.shape)));
        }
        return terms;
    }

    /// What the first tile finds in the running total is garbage.
    ValueId add_to_total(const ir::Node& node, ValueId part) {
        const Extents shape = graph_.type(part).shape;
        Extent first = 1;
        for (std::size_t dimension = 0; dimension < windows_.size(); ++dimension) first = first * is_first(dimension);
        const ValueId earlier = add_input({node.results[0], true});
        const ValueId sum = graph_.add(ir::Map{combining_op(node)}, {earlier, part}, node.source);
        return graph_.add(ir::Map{Op::select}, {is_less(spread(Extent(0), shape), spread(first, shape)), part, sum},
                          node.source);
    }

    /// A gather's positions count from the start of the window that it reads.
    ValueId relative_positions(const ir::Node& gather, const Box& data, ValueId positions) {
        const auto along = std::ranges::find(data, gather.as<ir::Gather>()->axis, &Stretch::axis);
        if (along == data.end()) return positions;
        const Extents shape = graph_.type(positions).shape;
        const ValueId start = spread(by_tile(along->dimension, along->span.starts), shape);
        return graph_.add(ir::Map{Op::sub}, {graph_.add(ir::Cast{i64}, {positions}), start}, gather.source);
    }

    void add_member(const ir::Node& node) {
        const ValueId value = node.results[0];
        const bool is_total = division_.is_total(value) && result_.tiles > 1;
        ir::Node copy = node;
        std::vector<Box> boxes(node.operands.size());
        for (std::size_t i = 0; i < boxes.size(); ++i) {
            for (std::size_t dimension = 0; dimension < windows_.size(); ++dimension) {
                const Course* course = windows_[dimension].course(value);
                if (const std::optional<int> axis = course != nullptr ? course->links[i].axis : std::nullopt)
                    boxes[i].push_back({dimension, *axis, windows_[dimension].reads(node, i)});
            }
            copy.operands[i] = read(node, node.operands[i], boxes[i]);
            if (is_total) copy.operands[i] = own_terms(node, i, boxes[i], copy.operands[i]);
        }
        if (node.is<ir::Gather>()) copy.operands[1] = relative_positions(node, boxes[0], copy.operands[1]);
        const auto resize = [&](auto& primitive) { primitive.shape = shape_of(value, box_of(value)); };
        std::visit(Overloaded{[&](ir::Reshape& p) { resize(p); }, [&](ir::Broadcast& p) { resize(p); },
                              [&](ir::Slice& p) { resize(p); }, [](auto&) {}},
                   copy.primitive);
        const std::vector<ValueId> results = graph_.add(std::move(copy));
        for (std::size_t i = 0; i < results.size(); ++i) members_[node.results[i]] = results[i];
        if (is_total) members_[value] = add_to_total(node, results[0]);
    }

    void add_output(ValueId value, std::optional<std::size_t> port) {
        PhaseGraph::Output output{value, port};
        const bool is_member = members_.contains(value);
        for (const Stretch& stretch : is_member && !division_.is_total(value) ? box_of(value) : Box{}) {
            const std::int64_t extent = whole_.shape(value)[stretch.axis];
            output.placements.push_back(place(stretch, extent, windows_[stretch.dimension].owned(extent)));
        }
        graph_.add_output(std::to_string(result_.outputs.size()), is_member ? members_[value] : bring_in(value));
        result_.outputs.push_back(std::move(output));
    }

    const Division& division_;
    const ir::Graph& whole_;
    const Phase& phase_;
    /// One for each dimension, or none if the phase is not tiled.
    std::vector<Windows> windows_;

    ir::Graph graph_;
    /// By value of the whole graph.
    std::map<ValueId, ValueId> members_;
    std::map<ValueId, ValueId> brought_in_;
    std::map<std::pair<std::size_t, Shape>, std::string> names_;
    ir::ListedCalls calls_;
    PhaseGraph result_;
};

}  // namespace

PhaseGraph make_phase_graph(const Division& division, const Phase& phase, const Shape& counts) {
    return PhaseBuilder(division, phase, counts).build();
}

}  // namespace ferrule::compiler::tiling
