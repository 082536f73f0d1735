#include <optional>
#include <unordered_map>

#include "compiler/passes/passes.hpp"
#include "compiler/passes/rewrite.hpp"
#include "graph/specialize.hpp"

namespace ferrule::compiler {
namespace {

using ir::Graph;
using ir::Node;
using ir::ValueId;

/// A contraction with constant weights, plus perhaps a bias with one element for each channel.
struct Layer {
    ValueId product;
    std::optional<ValueId> bias;
};

std::size_t channel_axis(const Node& contraction, std::size_t rank) {
    return contraction.is<ir::Conv>() ? 1 : rank - 1;
}

/// Repeats a tensor with one element, or one for each channel, to `shape`, whose channels lie along `axis`.
ValueId spread(Graph& graph, ValueId channels, const Extents& shape, std::size_t axis) {
    Extents line(shape.size(), 1);
    line[axis] = ir::product(graph.type(channels).shape);
    return graph.add(ir::Broadcast{shape}, {graph.add(ir::Reshape{line}, {channels})});
}

class ScaleFolder {
public:
    explicit ScaleFolder(const Graph& graph)
        : graph_(graph), uses_(ir::count_uses(graph)), constant_(find_constants(graph)) {}

    ValueId operator()(Graph& result, const Node& node) {
        const ValueId old = node.results[0];
        const std::vector<ValueId>& old_operands = graph_.producer(old).operands;
        for (std::size_t side = 0; side < 2 && is_scale_or_shift(node); ++side) {
            const auto layer = layers_.find(old_operands[side]);
            if (layer == layers_.end() || !constant_[old_operands[1 - side]]) continue;
            const std::optional<ValueId> channels = per_channel(result, node.operands[1 - side], layer->second.product);
            if (channels) return emit(result, node, absorb(result, layer->second, node, *channels));
        }
        const ValueId value = result.add(node)[0];
        if (node.is<ir::Conv, ir::Matmul>() && constant_[old_operands[1]] && uses_[old] == 1)
            layers_[old] = {value, {}};
        return value;
    }

private:
    bool is_scale_or_shift(const Node& node) const {
        const auto* map = node.as<ir::Map>();
        return map != nullptr && (map->op == Op::mul || map->op == Op::add) &&
               is_float(graph_.type(node.results[0]).dtype);
    }

    /// The value as a vector over the product's channels, if it varies along no other axis.
    static std::optional<ValueId> per_channel(Graph& result, ValueId value, ValueId product) {
        const Node& node = result.producer(value);
        const ValueId source = node.is<ir::Broadcast>() ? node.operands[0] : value;
        const Extents shape = result.type(source).shape;
        const std::size_t axis = channel_axis(result.producer(product), shape.size());
        if (ir::product(shape) != shape[axis]) return std::nullopt;
        return spread(result, source, {result.type(product).shape[axis]}, 0);
    }

    static Layer absorb(Graph& result, Layer layer, const Node& node, ValueId channels) {
        const bool scales = node.as<ir::Map>()->op == Op::mul;
        if (layer.bias) {
            layer.bias = result.add(node.primitive, {*layer.bias, channels});
        } else if (!scales) {
            layer.bias = channels;
        }
        if (scales) {
            Node contraction = result.producer(layer.product);
            ValueId& weights = contraction.operands[1];
            const Extents shape = result.type(weights).shape;
            const ValueId factors = spread(result, channels, shape, contraction.is<ir::Conv>() ? 0 : shape.size() - 1);
            weights = result.add(ir::Map{Op::mul}, {weights, factors}, node.source);
            layer.product = result.add(std::move(contraction))[0];
        }
        return layer;
    }

    ValueId emit(Graph& result, const Node& node, const Layer& layer) {
        if (uses_[node.results[0]] == 1) layers_[node.results[0]] = layer;
        if (!layer.bias) return layer.product;
        const Extents shape = result.type(layer.product).shape;
        const ValueId bias =
            spread(result, *layer.bias, shape, channel_axis(result.producer(layer.product), shape.size()));
        return result.add(ir::Map{Op::add}, {layer.product, bias}, node.source);
    }

    const Graph& graph_;
    std::vector<int> uses_;
    std::vector<bool> constant_;
    /// By value of the old graph. Only values with one use are here: a second user needs the value as it is.
    std::unordered_map<ValueId, Layer> layers_;
};

}  // namespace

Graph fold_scales(const Graph& graph) {
    return rewrite(graph, ScaleFolder(graph));
}

}  // namespace ferrule::compiler
