#include <algorithm>

#include "base/dtype.hpp"
#include "compiler/passes/passes.hpp"
#include "compiler/passes/rewrite.hpp"

namespace ferrule::compiler {
namespace {

using ir::Graph;
using ir::Node;
using ir::ValueId;

bool is_empty(const ir::Type& type) {
    return ir::product(type.shape) == 0;
}

ValueId filled(Graph& graph, const ir::Type& type, Literal value) {
    const HostArray element = HostArray(value.to(type.dtype)).reshaped(Shape(type.shape.size(), 1));
    return graph.add(ir::Broadcast{type.shape}, {graph.add(ir::Constant{element}, {})});
}

/// What a node gives at each element when its first operand is empty.
Literal value_over_nothing(const Node& node, DType dtype) {
    if (const auto* reduce = node.as<ir::Reduce>()) return identity(reduce->op, dtype);
    if (const auto* pad = node.as<ir::Pad>()) return pad->fill;
    return Literal::of(dtype, 0);
}

bool changes_nothing(const Graph& graph, const Node& node, const ir::Type& type) {
    if (node.operands.size() != 1 || graph.type(node.operands[0]) != type) return false;
    if (const auto* permute = node.as<ir::Permute>()) return std::ranges::is_sorted(permute->order);
    if (const auto* slice = node.as<ir::Slice>()) {
        return std::ranges::all_of(slice->steps, [](std::int64_t step) { return step == 1; });
    }
    return node.is<ir::Cast, ir::Reshape, ir::Broadcast, ir::Pad, ir::Concat, ir::Reduce>();
}

void absorb_padding(const Graph& graph, Node& node) {
    auto& conv = std::get<ir::Conv>(node.primitive);
    const Node& source = graph.producer(node.operands[0]);
    const auto* pad = source.as<ir::Pad>();
    if (pad == nullptr || pad->mode != ir::PadMode::constant || pad->fill.real() != 0) return;
    if (pad->before[0] + pad->after[0] + pad->before[1] + pad->after[1] != 0 || !ir::fixed_shape(pad->before)) return;
    for (std::size_t axis = 0; axis < conv.strides.size(); ++axis) {
        conv.pad_before[axis] = conv.pad_before[axis] + pad->before[axis + 2];
        conv.pad_after[axis] = conv.pad_after[axis] + pad->after[axis + 2];
    }
    node.operands[0] = source.operands[0];
}

/// A gather at evenly spaced constant positions is a slice, and so needs no load to find an address.
std::optional<ir::Slice> as_slice(const Graph& graph, const Node& node, int axis) {
    const auto* indices = graph.producer(node.operands[1]).as<ir::Constant>();
    const Extents& extents = graph.type(node.operands[0]).shape;
    if (indices == nullptr || is_unsigned(indices->array.dtype()) || !extents[axis].number()) return std::nullopt;
    const Shape shape = graph.shape(node.operands[0]);
    const std::int64_t count = indices->array.size();
    const auto position = [&](std::int64_t i) {
        const std::int64_t index = indices->array.at(i).integer();
        return std::clamp<std::int64_t>(index < 0 ? index + shape[axis] : index, 0, shape[axis] - 1);
    };
    ir::Slice slice{Extents(shape.size(), 0), Shape(shape.size(), 1), extents};
    slice.starts[axis] = position(0);
    slice.steps[axis] = count > 1 ? position(1) - position(0) : 1;
    slice.shape[axis] = count;
    for (std::int64_t i = 2; i < count; ++i) {
        if (position(i) - position(i - 1) != slice.steps[axis]) return std::nullopt;
    }
    return slice;
}

/// Joins runs of operands first. Each run is just too large to be inlined, so no kernel has to read all operands.
void narrow_concat(Graph& graph, Node& node) {
    std::vector<ValueId>& parts = node.operands;
    for (std::ptrdiff_t next = 0; std::ssize(parts) > max_inlined_nodes; ++next) {
        if (next + max_inlined_nodes > std::ssize(parts)) next = 0;
        const auto run = parts.begin() + next;
        *run = graph.add(node.primitive, {run, run + max_inlined_nodes}, node.source);
        parts.erase(run + 1, run + max_inlined_nodes);
    }
}

ValueId simplify_node(Graph& graph, Node node, const ir::Type& type) {
    const auto is_empty_value = [&](ValueId value) { return is_empty(graph.type(value)); };
    if (is_empty(type)) return filled(graph, type, Literal());
    if (node.is<ir::Custom>()) return graph.add(std::move(node))[0];
    if (node.is<ir::Concat>()) std::erase_if(node.operands, is_empty_value);
    if (std::ranges::any_of(node.operands, is_empty_value)) {
        return filled(graph, type, value_over_nothing(node, type.dtype));
    }
    if (const auto* gather = node.as<ir::Gather>()) {
        if (std::optional<ir::Slice> slice = as_slice(graph, node, gather->axis)) {
            return graph.add(ir::Reshape{type.shape}, {graph.add(std::move(*slice), {node.operands[0]}, node.source)});
        }
    }
    if (node.is<ir::Concat>()) narrow_concat(graph, node);
    if (node.is<ir::Conv>()) absorb_padding(graph, node);
    if (node.is<ir::Reshape, ir::Broadcast>()) {
        const Node& source = graph.producer(node.operands[0]);
        if (source.primitive.index() == node.primitive.index()) node.operands = source.operands;
    }
    return changes_nothing(graph, node, type) ? node.operands[0] : graph.add(std::move(node))[0];
}

}  // namespace

Graph simplify(const Graph& graph) {
    return rewrite(graph, [&](Graph& result, const Node& node) {
        return simplify_node(result, node, graph.type(node.results[0]));
    });
}

Graph isolate_outputs(const Graph& graph) {
    const Graph live = rewrite(graph, [](Graph& result, const Node& node) { return result.add(node)[0]; });
    Graph result(graph.bounds());
    for (const ir::NamedValue& input : live.inputs()) result.add_input(input.name, live.type(input.value));
    for (const Node& node : live.nodes()) {
        if (!node.is<ir::Input>()) result.add(node);
    }
    for (const ir::NamedValue& output : live.outputs()) {
        result.add_output(output.name, result.add(ir::Reshape{live.type(output.value).shape}, {output.value}));
    }
    return result;
}

}  // namespace ferrule::compiler
