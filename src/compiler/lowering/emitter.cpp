#include "compiler/lowering/emitter.hpp"

#include <algorithm>

#include "base/dtype.hpp"
#include "base/hash.hpp"
#include "base/shape.hpp"
#include "compiler/lowering/demand.hpp"
#include "compiler/lowering/live.hpp"
#include "compiler/lowering/masks.hpp"
#include "graph/bounds.hpp"

namespace ferrule::compiler {
namespace {

using kernel::Coordinates;
using kernel::Id;
using kernel::Index;

/// Where an element of a permutation, broadcast or window lies in its operand.
Coordinates operand_coordinates(const ir::Graph& graph, const ir::Node& node, Coordinates at) {
    const Shape from = graph.shape(node.operands[0]);
    if (const auto* permute = node.as<ir::Permute>()) return permuted(at, inverse(permute->order));
    for (const int axis : all_axes(from.size())) {
        if (from[axis] == 1) at[axis] = 0;
    }
    if (const auto* window = node.as<ir::Window>()) {
        for (std::size_t i = 0; i < window->sizes.size(); ++i) {
            Index& position = at[from.size() - window->sizes.size() + i];
            position = (position * window->strides[i]) + (at[from.size() + i] * window->dilations[i]);
        }
    }
    at.resize(from.size());
    return at;
}

/// The element that a position outside [0, extent) repeats.
Index fold_inside(const Index& position, std::int64_t extent, ir::PadMode mode) {
    if (extent == 1) return 0;
    // The closing remainders change no value. They state a range that `min` hides, so that a reshape further on
    // cancels.
    if (mode == ir::PadMode::edge) return Index::min(Index::max(position, 0), extent - 1) % extent;
    if (mode == ir::PadMode::wrap) return position % extent;
    const bool repeats_edge = mode == ir::PadMode::symmetric;
    const std::int64_t period = 2 * (repeats_edge ? extent : extent - 1);
    const Index phase = position % period;
    return Index::min(phase, Index(repeats_edge ? period - 1 : period) - phase) % extent;
}

}  // namespace

Id Emitter::fetch(ir::ValueId value, const Coordinates& at, const Guard& guard) {
    std::uint64_t hash = 0;
    for (const Index& index : at) hash = mix(hash, index.hash());
    for (const Index& condition : guard.conditions()) hash = mix(hash, condition.hash());
    if (const auto known = fetched_.find({value, hash}); known != fetched_.end()) return known->second;

    const ir::Node& node = task_.graph.producer(value);
    const bool in_memory = task_.fusion.is_member[value] || node.is<ir::Input, ir::Constant>();
    const Id id = in_memory ? load(value, at, guard) : expand(node, at, guard);
    return fetched_[{value, hash}] = id;
}

std::pair<Index, kernel::Guard> Emitter::address(ir::ValueId value, const Place& place, const Coordinates& at) {
    if (!place.packed) return {kernel::offset_of(at, place.strides) + place.offset, place.owned.substitute(at)};
    return {packed_offset(builder_, task_.graph, value, at) + place.offset, is_live(task_.graph, value, at)};
}

Id Emitter::load(ir::ValueId value, const Coordinates& at, const Guard& guard) {
    const auto* constant = task_.graph.producer(value).as<ir::Constant>();
    if (constant != nullptr && constant->array.size() == 1) return builder_.constant(constant->array.at(0));
    const Place& place = task_.storage.place(value);
    const auto [offset, exists] = address(value, place, at);
    return builder_.load(slot_of(place.tensor), place.type, offset, guard && exists);
}

Id Emitter::expand(const ir::Node& node, const Coordinates& at, const Guard& guard) {
    task_.computed.insert(node.results[0]);
    if (node.is<ir::Iota>()) return builder_.index(at[0]);
    if (const auto* list = node.as<ir::ExtentList>()) {
        const Index entry = at[0] + task_.graph.bounds()->list(list->values);
        return builder_.cast(builder_.load(kernel::extents_slot, i32, entry, guard), i64);
    }
    if (node.is<ir::Reshape>()) return fetch(node.operands[0], before_reshape(builder_, task_.graph, node, at), guard);
    if (const auto* slice = node.as<ir::Slice>()) return expand_slice(node, *slice, at, guard);
    if (const auto* pad = node.as<ir::Pad>()) return expand_pad(node, *pad, at, guard);
    if (const auto* concat = node.as<ir::Concat>()) return expand_concat(node, concat->axis, at, guard);
    if (const auto* gather = node.as<ir::Gather>()) return expand_gather(node, gather->axis, at, guard);
    if (const auto* lookup = node.as<ir::Lookup>()) return expand_lookup(node, *lookup, at, guard);
    if (!node.is<ir::Map, ir::Cast>())
        return fetch(node.operands[0], operand_coordinates(task_.graph, node, at), guard);
    std::vector<Id> operands;
    operands.reserve(node.operands.size());
    for (const ir::ValueId operand : node.operands) operands.push_back(fetch(operand, at, guard));
    return apply(node, operands);
}

Id Emitter::expand_slice(const ir::Node& node, const ir::Slice& slice, Coordinates at, Guard guard) {
    const Shape from = task_.graph.shape(node.operands[0]);
    for (const int axis : all_axes(from.size())) {
        // Only an empty slice starts below 0.
        const Index start = index_of(task_.graph, Extent::max(slice.starts[axis], 0));
        at[axis] = from[axis] == 1 ? 0 : (at[axis] * slice.steps[axis]) + start;
        if (!start.is_constant()) guard = guard && Guard::within(at[axis], from[axis]);
    }
    return fetch(node.operands[0], at, guard);
}

Id Emitter::expand_pad(const ir::Node& node, const ir::Pad& pad, Coordinates at, const Guard& guard) {
    const Extents& from = task_.graph.type(node.operands[0]).shape;
    Guard inside;
    for (const int axis : all_axes(from.size())) {
        if (pad.before[axis] == 0 && pad.after[axis] == 0) continue;
        at[axis] = at[axis] - index_of(task_.graph, pad.before[axis]);
        const Index extent = index_of(task_.graph, from[axis]);
        if (pad.mode == ir::PadMode::constant) {
            inside = inside && Guard::within(at[axis], extent);
        } else if (extent.is_constant()) {
            at[axis] = fold_inside(at[axis], extent.constant(), pad.mode);
        } else {
            at[axis] = fold_into_live(builder_, at[axis], extent, pad.mode);
        }
    }
    const Id fill = builder_.constant(pad.fill.to(task_.graph.type(node.results[0]).dtype));
    return builder_.choose(inside, fetch(node.operands[0], at, guard && inside), fill);
}

Id Emitter::expand_concat(const ir::Node& node, int axis, Coordinates at, const Guard& guard) {
    std::optional<Id> result;
    for (const ir::ValueId operand : node.operands) {
        const Index extent = index_of(task_.graph, task_.graph.type(operand).shape[axis]);
        const Guard inside = Guard::within(at[axis], extent);
        if (!inside.never()) {
            const Id part = fetch(operand, at, guard && inside);
            result = builder_.choose(inside, part, result.value_or(part));
        }
        at[axis] = at[axis] - extent;
    }
    return result ? *result : builder_.constant(Literal::of(task_.graph.type(node.results[0]).dtype, 0));
}

Id Emitter::expand_gather(const ir::Node& node, int axis, Coordinates at, const Guard& guard) {
    const Index extent = index_of(task_.graph, task_.graph.type(node.operands[0]).shape[axis]);
    const ir::Type& indices = task_.graph.type(node.operands[1]);
    const auto first = at.begin() + axis;
    const auto last = first + std::ssize(indices.shape);
    Id position = fetch(node.operands[1], Coordinates(first, last), guard);
    if (indices.dtype == u64)
        position = builder_.map(Op::min, {position, builder_.constant(Literal::of(u64, extent.highest()))});
    position = builder_.cast(position, i64);
    const Id counts_from_end = builder_.map(Op::less, {position, builder_.index(0)});
    position = builder_.map(Op::select,
                            {counts_from_end, builder_.map(Op::add, {position, builder_.index(extent)}), position});
    if (!extent.is_constant()) position = builder_.map(Op::min, {position, builder_.index(extent - 1)});
    at.insert(at.erase(first, last), builder_.clamp_to_index(position, extent.highest()));
    return fetch(node.operands[0], at, guard);
}

Id Emitter::expand_lookup(const ir::Node& node, const ir::Lookup& lookup, const Coordinates& at, const Guard& guard) {
    const Shape from = task_.graph.shape(node.operands[0]);
    Coordinates source;
    Guard inside;
    for (const int axis : all_axes(from.size())) {
        source.push_back(lookup.at[axis].substitute(at));
        inside = inside && Guard::within(source.back(), from[axis]);
    }
    const Id zero = builder_.constant(Literal::of(task_.graph.type(node.results[0]).dtype, 0));
    return builder_.choose(inside, fetch(node.operands[0], source, guard && inside), zero);
}

Id Emitter::apply(const ir::Node& node, std::span<const Id> operands) {
    const DType type = task_.graph.type(node.results[0]).dtype;
    if (const auto* cast = node.as<ir::Cast>())
        return builder_.cast(operands[0], cast->rounds ? type : arithmetic_type(type));
    Id result = operands.empty() ? builder_.argument(0, type) : operands[0];
    if (const auto* map = node.as<ir::Map>()) result = builder_.map(map->op, operands);
    if (const auto* reduce = node.as<ir::Reduce>()) result = builder_.reduce(reduce->op, result);
    if (const auto* scan = node.as<ir::Scan>()) result = builder_.scan(scan->op, result);
    // A narrow integer wraps after every operation, whereas a half keeps f32's precision until it is stored.
    return is_half(type) ? result : builder_.cast(result, type);
}

Coordinates Emitter::locate(ir::ValueId value, const Coordinates& point) const {
    Coordinates at = task_.fusion.anchors[value].value().coordinates;
    for (Index& index : at) index = index.substitute(point);
    return at;
}

Id Emitter::anchored(ir::ValueId value, std::size_t group, const Coordinates& point) {
    if (const auto known = anchored_.find(value); known != anchored_.end()) return known->second;
    task_.computed.insert(value);
    const ir::Node& node = task_.graph.producer(value);
    if (node.is<ir::Conv, ir::Matmul>()) return anchored_[value] = apply(node, {});
    if (node.is<ir::Custom>())
        return builder_.argument(static_cast<int>(value - node.results[0]), task_.graph.type(value).dtype);

    const Coordinates at = node.is<ir::Reduce>() ? point : locate(value, point);
    const auto is_at_hand = [&](ir::ValueId operand) {
        const std::optional<Anchor>& anchor = task_.fusion.anchors[operand];
        return anchor && anchor->group == group;
    };
    if (!node.is<ir::Reduce, ir::Scan>() && std::ranges::none_of(node.operands, is_at_hand)) {
        return anchored_[value] = expand(node, at, {});
    }
    std::vector<Id> operands;
    operands.reserve(node.operands.size());
    for (const ir::ValueId operand : node.operands) {
        operands.push_back(is_at_hand(operand) ? anchored(operand, group, point) : fetch(operand, at));
    }
    if (const auto* reduce = node.as<ir::Reduce>()) {
        const Id nothing = builder_.constant(identity(reduce->op, task_.graph.type(value).dtype));
        operands[0] = builder_.choose(is_live(task_.graph, node.operands[0], at, reduce->axes), operands[0], nothing);
    }
    return anchored_[value] = apply(node, operands);
}

void Emitter::compute(std::size_t group, const Coordinates& point) {
    for (const ir::ValueId member : task_.fusion.groups[group].members) {
        if (is_written_anywhere(task_.graph, member)) continue;
        const Id value = anchored(member, group, point);
        if (task_.storage.is_needed(member)) store(member, locate(member, point), value);
    }
}

void Emitter::store(ir::ValueId value, const Coordinates& at, Id element, const Guard& guard) {
    const Place& place = task_.storage.place(value);
    const auto [offset, exists] = address(value, place, at);
    if (place.type == f16 && task_.storage.saturates(value)) {
        const auto bound = [&](float number) { return builder_.constant(Literal::of(f32, number)); };
        element = builder_.map(Op::min, {builder_.map(Op::max, {element, bound(-largest_f16)}), bound(largest_f16)});
    }
    builder_.store(slot_of(place.tensor), place.type, offset, element, guard && exists);
}

int Emitter::slot_of(TensorId tensor) {
    const auto slot = std::ranges::find(task_.slots, tensor) - task_.slots.begin();
    if (slot == std::ssize(task_.slots)) task_.slots.push_back(tensor);
    return static_cast<int>(slot);
}

}  // namespace ferrule::compiler
