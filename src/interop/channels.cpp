#include "interop/channels.hpp"

#include <algorithm>
#include <map>
#include <ranges>

#include "ferrule/ops/movement.hpp"
#include "ops/lowering.hpp"

namespace ferrule::interop {
namespace {

using detail::GraphAccess;
using ops::joined;
using ops::part;

/// Where the channels are in a tensor: one axis is `outer` x channels x `inner`.
struct Place {
    int axis = 0;
    std::int64_t outer = 1;
    std::int64_t inner = 1;

    auto operator<=>(const Place&) const = default;
};

/// A shape with one axis replaced by any number.
Extents with_axis(const Extents& shape, int axis, const Extents& extents) {
    return joined(joined(part(shape, 0, axis), extents), part(shape, axis + 1, shape.size()));
}

/// `x` with its axis as the three of `outer`, the picks and `inner`.
Value pick_apart(const Value& x, const Place& place, std::span<const int> picks) {
    const Extent channels = x.extent(place.axis) / (place.outer * place.inner);
    const Value apart = reshape(x, with_axis(x.shape(), place.axis, {place.outer, channels, place.inner}));
    std::vector<Value> parts;
    for (const int pick : picks) parts.push_back(ops::narrow(apart, place.axis + 1, pick, 1));
    return concat(parts, place.axis + 1);
}

/// The last convolution that a value depends on.
std::optional<ir::ValueId> find_convolution(const ir::Graph& graph, ir::ValueId value) {
    std::vector<bool> needed(graph.value_count());
    needed[value] = true;
    for (const ir::Node& node : graph.nodes() | std::views::reverse) {
        if (std::ranges::none_of(node.results, [&](ir::ValueId result) { return needed[result]; })) continue;
        if (node.is<ir::Conv>()) return node.results[0];
        for (const ir::ValueId operand : node.operands) needed[operand] = true;
    }
    return std::nullopt;
}

std::vector<bool> find_dependents(const ir::Graph& graph, ir::ValueId source) {
    std::vector<bool> depends(graph.value_count());
    depends[source] = true;
    for (const ir::Node& node : graph.nodes()) {
        if (std::ranges::none_of(node.operands, [&](ir::ValueId operand) { return depends[operand]; })) continue;
        for (const ir::ValueId result : node.results) depends[result] = true;
    }
    return depends;
}

/// Makes, for each value from a convolution on, its twin with the picked channels.
class Picker {
public:
    Picker(const Value& x, std::span<const int> picks, std::vector<bool> depends)
        : state_(GraphAccess::state(x)),
          channels_(x.extent(-1).number().value()),
          picks_(picks),
          depends_(std::move(depends)) {}

    std::optional<Value> twin(ir::ValueId id, const Place& place) {
        const auto known = twins_.find({id, place});
        if (known != twins_.end()) return known->second;
        if (depth_ == max_depth) return std::nullopt;
        ++depth_;
        std::optional<Value> made = make_twin(id, place);
        --depth_;
        return twins_[{id, place}] = std::move(made);
    }

private:
    /// Bounds the recursion. Beside a chain this long, one more kernel is of no account.
    static constexpr int max_depth = 200;

    Value value(ir::ValueId id) const { return GraphAccess::value(state_, id); }

    Extents picked_shape(const Value& x, const Place& place) const {
        return with_axis(x.shape(), place.axis, {place.outer * std::ssize(picks_) * place.inner});
    }

    Value add(ir::Node node, const std::vector<Value>& operands) const {
        node.operands.clear();
        for (const Value& operand : operands) node.operands.push_back(GraphAccess::id(operand));
        return value(state_->graph.add(std::move(node))[0]);
    }

    std::optional<Value> make_twin(ir::ValueId id, const Place& place) {
        // A copy, because the graph grows.
        const ir::Node node = state_->graph.producer(id);
        const Extents shape = picked_shape(value(id), place);
        if (!depends_[id]) {
            const Value source = value(node.is<ir::Broadcast>() ? node.operands[0] : id);
            if (source.extent(place.axis) == 1) return broadcast_to(source, shape);
            return broadcast_to(reshape(pick_apart(source, place, picks_), picked_shape(source, place)), shape);
        }
        if (const auto* conv = node.as<ir::Conv>()) {
            return place.axis == 1 && conv->groups == 1 ? std::optional(convolve(node, place, shape)) : std::nullopt;
        }
        for (const Place& before : places_in_operands(node, place)) {
            std::vector<Value> operands;
            for (const ir::ValueId operand : node.operands) {
                if (const std::optional<Value> picked = twin(operand, before)) operands.push_back(*picked);
            }
            if (operands.size() < node.operands.size()) continue;
            return node.is<ir::Reshape>() ? reshape(operands[0], shape) : add(node, operands);
        }
        return std::nullopt;
    }

    /// Before a reshape, the channels are wherever as many elements come before them. A single one fits several places.
    std::vector<Place> places_in_operands(const ir::Node& node, const Place& place) const {
        if (node.is<ir::Map, ir::Cast>()) return {place};
        if (const auto* permute = node.as<ir::Permute>())
            return {{permute->order[place.axis], place.outer, place.inner}};
        if (!node.is<ir::Reshape>()) return {};
        const Extent earlier = ir::product(part(value(node.results[0]).shape(), 0, place.axis)) * place.outer;
        const Extents from = value(node.operands[0]).shape();
        std::vector<Place> places;
        for (int axis = 0; axis < std::ssize(from); ++axis) {
            const std::int64_t extent = from[axis].number().value_or(0);
            for (std::int64_t outer = 1; outer * channels_ <= extent; ++outer) {
                if (extent % (outer * channels_) == 0 && ir::product(part(from, 0, axis)) * outer == earlier) {
                    places.push_back({axis, outer, extent / outer / channels_});
                }
            }
        }
        return places;
    }

    Value convolve(const ir::Node& node, const Place& place, const Extents& shape) const {
        const Value weights = value(node.operands[1]);
        const Place among_filters{0, place.outer, place.inner};
        const Value filters =
            reshape(transpose(pick_apart(weights, among_filters, picks_), 1, 2), picked_shape(weights, among_filters));
        const Value sums = add(node, {value(node.operands[0]), filters});
        return reshape(transpose(reshape(sums, with_axis(shape, 1, {place.outer, place.inner, picks_.size()})), 2, 3),
                       shape);
    }

    std::shared_ptr<detail::GraphState> state_;
    std::int64_t channels_;
    std::span<const int> picks_;
    std::vector<bool> depends_;
    std::map<std::pair<ir::ValueId, Place>, std::optional<Value>> twins_;
    int depth_ = 0;
};

}  // namespace

Value pick_channels(const Value& x, std::span<const int> picks) {
    const int last = x.rank() - 1;
    return reshape(pick_apart(x, {last}, picks), with_axis(x.shape(), last, {picks.size()}));
}

std::optional<Value> pick_channels_at_source(const Value& x, std::span<const int> picks,
                                             std::span<const Value> others) {
    const ir::Graph& graph = GraphAccess::state(x)->graph;
    const std::optional<ir::ValueId> source = find_convolution(graph, GraphAccess::id(x));
    if (!source) return std::nullopt;
    std::vector<bool> depends = find_dependents(graph, *source);
    if (std::ranges::any_of(others, [&](const Value& other) { return depends[GraphAccess::id(other)]; }))
        return std::nullopt;
    return Picker(x, picks, std::move(depends)).twin(GraphAccess::id(x), {x.rank() - 1});
}

}  // namespace ferrule::interop
