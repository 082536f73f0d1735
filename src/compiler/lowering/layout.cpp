#include "compiler/lowering/layout.hpp"

#include <algorithm>
#include <ranges>

#include "base/shape.hpp"

namespace ferrule::compiler {
namespace {

using ir::Graph;
using ir::Node;
using ir::ValueId;

/// All axes, by ascending `key(axis)`, and among equals in logical order.
template <class Key>
Axes sorted_axes(std::size_t rank, Key key) {
    Axes order = all_axes(rank);
    std::ranges::stable_sort(order, {}, key);
    return order;
}

Axes channels_last(std::size_t rank) {
    return sorted_axes(rank, [](int axis) { return axis == 1; });
}

/// The operand's axis that the finest step along each axis of a reshaped value moves along.
Axes reshape_origins(const Shape& from, const Shape& to) {
    const Shape from_strides = dense_strides(from);
    Axes origins;
    for (const std::int64_t stride : dense_strides(to)) {
        const auto origin =
            std::ranges::find_if(from_strides, [stride](std::int64_t other) { return other <= stride; });
        origins.push_back(static_cast<int>(origin - from_strides.begin()));
    }
    return origins;
}

/// For each axis of a node's result, the axis of its first operand that it stems from.
Axes origins_of(const Graph& graph, const Node& node) {
    const Shape from = graph.shape(node.operands[0]);
    const Shape to = graph.shape(node.results[0]);
    if (const auto* permute = node.as<ir::Permute>()) return permute->order;
    if (node.is<ir::Reshape>()) return reshape_origins(from, to);
    Axes origins = all_axes(from.size());
    if (const auto* gather = node.as<ir::Gather>()) {
        origins.insert(origins.erase(origins.begin() + gather->axis), to.size() + 1 - from.size(), gather->axis);
    }
    if (const auto* window = node.as<ir::Window>()) {
        for (std::size_t i = window->sizes.size(); i > 0; --i) origins.push_back(static_cast<int>(from.size() - i));
    }
    return origins;
}

/// The results of matrix products, and what is computed from them element by element. A store hook writes those
/// fastest by rows.
std::vector<bool> find_products(const Graph& graph) {
    std::vector<bool> found(graph.value_count());
    for (const Node& node : graph.nodes()) {
        const auto is_found = [&](ValueId operand) { return found[operand]; };
        found[node.results[0]] =
            node.is<ir::Matmul>() || (node.is<ir::Map>() && std::ranges::any_of(node.operands, is_found));
    }
    return found;
}

Axes inherited(const Graph& graph, const Node& node, std::size_t rank, const std::vector<Axes>& layouts) {
    if (node.is<ir::Conv>()) return channels_last(rank);
    if (node.is<ir::Lookup, ir::Custom, ir::Recurrence>() || node.operands.empty() || layouts[node.operands[0]].empty())
        return all_axes(rank);
    if (node.is<ir::Map, ir::Concat>()) {
        // Row-major is only the default. Any other layout has a reason, unless a broadcast brought it along.
        const auto leader = std::ranges::find_if(node.operands, [&](ValueId operand) {
            return !std::ranges::is_sorted(layouts[operand]) && !graph.producer(operand).is<ir::Broadcast>();
        });
        return leader == node.operands.end() ? all_axes(rank) : layouts[*leader];
    }
    const Axes origins = origins_of(graph, node);
    const Axes places = inverse(layouts[node.operands[0]]);
    return sorted_axes(rank, [&](int axis) { return places[origins[axis]]; });
}

std::vector<bool> find_convolution_inputs(const Graph& graph) {
    std::vector<bool> found(graph.value_count());
    for (const Node& node : graph.nodes() | std::views::reverse) {
        if (node.is<ir::Conv>()) found[node.operands[0]] = true;
        if (!found[node.results[0]] || !node.is<ir::Pad, ir::Slice, ir::Concat>()) continue;
        for (const ValueId operand : node.operands) found[operand] = true;
    }
    return found;
}

}  // namespace

std::vector<Axes> choose_layouts(const Graph& graph, std::span<const InputLayout> inputs) {
    const std::vector<bool> feeds_convolution = find_convolution_inputs(graph);
    const std::vector<bool> is_product = find_products(graph);
    std::vector<Axes> layouts(graph.value_count());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Shape& strides = inputs[i].strides;
        layouts[graph.inputs()[i].value] = sorted_axes(strides.size(), [&](int axis) { return -strides[axis]; });
    }
    for (const Node& node : graph.nodes()) {
        if (node.is<ir::Input>()) continue;
        for (const ValueId value : node.results) {
            const std::size_t rank = graph.type(value).shape.size();
            if (feeds_convolution[value]) {
                layouts[value] = channels_last(rank);
            } else {
                layouts[value] = is_product[value] ? all_axes(rank) : inherited(graph, node, rank, layouts);
            }
        }
    }
    for (const ir::NamedValue& output : graph.outputs()) std::ranges::sort(layouts[output.value]);
    return layouts;
}

}  // namespace ferrule::compiler
