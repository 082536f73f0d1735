#include "graph/bound.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/shape.hpp"

namespace ferrule::ir {
namespace {

/// States what a node asks of its operands' extents, which the verifier could not check while they were names.
class Conditions {
public:
    Conditions(Bounds& bounds, const Graph& graph, const Node& node) : bounds_(bounds), graph_(graph), node_(node) {}

    void state() {
        std::visit([this](const auto& primitive) { of(primitive); }, node_.primitive);
        for (const Extent& extent : graph_.type(node_.results[0]).shape) at_least(extent, 0, "an extent is negative");
    }

private:
    const Extents& operand(std::size_t i) const { return graph_.type(node_.operands[i]).shape; }

    void add(const Extent& a, const Extent& b, bool equal, const char* fault) {
        bounds_.require(a, b, equal,
                        [&] { return fmt::format("the input shapes do not fit node '{}': {}", node_.source, fault); });
    }
    void equal(const Extent& a, const Extent& b, const char* fault) { add(a, b, true, fault); }
    void at_least(const Extent& a, const Extent& b, const char* fault) { add(a, b, false, fault); }

    void of(const auto& /*primitive*/) {}

    void of(const Map& /*map*/) {
        for (std::size_t i = 1; i < node_.operands.size(); ++i) {
            for (const int axis : all_axes(operand(0).size()))
                equal(operand(i)[axis], operand(0)[axis], "the shapes differ");
        }
    }

    void of(const Reshape& reshape) {
        equal(product(reshape.shape), product(operand(0)), "the numbers of elements differ");
    }

    /// Whether an axis is repeated is part of a kernel, so it must be as in the example.
    void of(const Broadcast& broadcast) {
        for (const int axis : all_axes(broadcast.shape.size())) {
            const Extent& from = operand(0)[axis];
            const Extent& to = broadcast.shape[axis];
            const bool repeats = from == 1 || (bounds_.in_example(from) == 1 && bounds_.in_example(to) != 1);
            equal(from, repeats ? Extent(1) : to, "the shapes do not broadcast as the plan's do");
        }
    }

    void of(const Slice& slice) {
        for (const int axis : all_axes(slice.shape.size())) {
            const Extent& start = slice.starts[axis];
            if (start == 0 && slice.steps[axis] == 1 && slice.shape[axis] == operand(0)[axis]) continue;
            const Extent any = Extent::min(slice.shape[axis], 1);
            for (const Extent& end : {start, start + ((slice.shape[axis] - 1) * slice.steps[axis])}) {
                at_least(any * Extent::min(end, operand(0)[axis] - 1 - end), 0, "it reaches outside the tensor");
            }
        }
    }

    void of(const Pad& pad) {
        for (const int axis : all_axes(pad.before.size())) {
            const Extent& extent = operand(0)[axis];
            for (const Extent& amount : {pad.before[axis], pad.after[axis]}) {
                at_least(amount, 0, "an amount is negative");
                if (pad.mode == PadMode::constant || amount == 0) continue;
                at_least(extent, Extent::min(amount, 1), "an empty axis has no elements to repeat");
                if (extent.number() || (pad.mode != PadMode::reflect && pad.mode != PadMode::symmetric)) continue;
                at_least(pad.mode == PadMode::reflect ? extent - 1 : extent, amount,
                         "an axis whose extent changes is mirrored more than once");
            }
        }
    }

    void of(const Concat& concat) {
        for (std::size_t i = 1; i < node_.operands.size(); ++i) {
            for (const int axis : all_axes(operand(0).size())) {
                if (axis != concat.axis) equal(operand(i)[axis], operand(0)[axis], "the shapes differ");
            }
        }
    }

    void of(const Window& window) { has_windows(operand(0).size() - window.sizes.size(), operand(0).size()); }

    void of(const Gather& gather) {
        at_least(operand(0)[gather.axis], Extent::min(product(operand(1)), 1), "an empty axis has nothing to take");
    }

    void of(const Matmul& /*matmul*/) {
        const Extents& right = operand(1);
        for (std::size_t i = 0; i + 2 < right.size(); ++i) equal(operand(0)[i], right[i], "the batch extents differ");
        equal(operand(0).back(), right[right.size() - 2], "the inner extents differ");
    }

    void of(const Conv& conv) {
        equal(operand(0)[1], operand(1)[1] * conv.groups, "the weights are for another number of input channels");
        for (const Extents* amounts : {&conv.pad_before, &conv.pad_after}) {
            for (const Extent& amount : *amounts) at_least(amount, 0, "the padding is negative");
        }
        has_windows(2, operand(0).size());
    }

    void has_windows(std::size_t first_axis, std::size_t end_axis) {
        for (std::size_t axis = first_axis; axis < end_axis; ++axis) {
            at_least(graph_.type(node_.results[0]).shape[axis], 1, "the window is larger than the padded input");
        }
    }

    Bounds& bounds_;
    const Graph& graph_;
    const Node& node_;
};

/// Only the primitives that `Conditions` and the compiler's passes are known to handle with named extents.
void require_boundable(const Graph& graph, const Node& node) {
    const bool is_known = node.is<Input, Constant, ExtentList, Iota, Map, Cast, Reinterpret, Reshape, Permute,
                                  Broadcast, Slice, Pad, Concat, Window, Gather, Reduce, Scan, Matmul>();
    if (is_known || (node.is<Conv>() && fixed_shape(graph.type(node.operands[1]).shape))) return;
    fail<Unsupported>("node '{}' needs a plan for each input shape: this {} cannot be planned for maximum extents",
                      node.source, name_of(node.primitive));
}

/// Padding that differs from call to call cannot be part of a convolution's geometry.
void pad_apart(Graph& graph, Node& node) {
    auto& conv = std::get<Conv>(node.primitive);
    if (fixed_shape(conv.pad_before)) return;
    Pad pad{{0, 0}, Extents(conv.pad_before.size() + 2, 0)};
    for (Extent& amount : conv.pad_before) pad.before.push_back(std::exchange(amount, 0));
    node.operands[0] = graph.add(std::move(pad), {node.operands[0]}, node.source);
}

/// A flat graph with each extent in its canonical form.
Graph with_bounds(const Graph& flat, const std::shared_ptr<Bounds>& bounds) {
    Graph result(bounds);
    std::vector<ValueId> copies(flat.value_count());
    for (const auto& [name, value] : flat.inputs()) {
        Type type = flat.type(value);
        for (Extent& extent : type.shape) extent = bounds->canonical(extent);
        copies[value] = result.add_input(name, std::move(type));
    }
    result.add_input("(extents)", {i32, {Bounds::max_entries}});
    for (Node node : flat.nodes()) {
        if (node.is<Input>()) continue;
        for (ValueId& operand : node.operands) operand = copies[operand];
        for_each_extent(node.primitive, [&](Extent& extent) { extent = bounds->canonical(extent); });
        node.primitive = as_constant_if_fixed(std::move(node.primitive));
        if (node.is<Conv>()) pad_apart(result, node);
        std::ranges::copy(result.add(node), copies.begin() + node.results[0]);
    }
    for (const auto& [name, value] : flat.outputs()) result.add_output(name, copies[value]);
    return result;
}

}  // namespace

ExtentValues values_of_names(const Graph& graph, std::span<const Shape> input_shapes) {
    std::vector<Extents> shapes;
    for (const Shape& shape : input_shapes) shapes.push_back(to_extents(shape));
    Substitution names;
    bind_inputs(graph, shapes, names);
    ExtentValues values;
    for (const NamedValue& input : graph.inputs()) {
        for (const Extent& extent : graph.type(input.value).shape) {
            if (const auto name = extent.name()) values[*name] = names(extent).evaluate({});
        }
    }
    return values;
}

Graph flatten(const Graph& graph, const ExtentValues& fixed, const Oracle& oracle) {
    Substitution names;
    for (const auto& [name, number] : fixed) names.bind(name, number);
    Graph flat;
    std::vector<ValueId> inputs;
    for (const auto& [name, value] : graph.inputs()) inputs.push_back(flat.add_input(name, names(graph.type(value))));
    const std::vector<ValueId> outputs =
        Copier(flat, std::move(names), {.inlines = true, .unrolls = true, .oracle = oracle}).copy(graph, inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) flat.add_output(graph.outputs()[i].name, outputs[i]);
    for (const Node& node : flat.nodes()) require_boundable(flat, node);
    return flat;
}

Graph bound(const Graph& flat, const ExtentRanges& ranges) {
    const auto bounds = std::make_shared<Bounds>(ranges);
    for (const Node& node : flat.nodes()) Conditions(*bounds, flat, node).state();
    bounds->survey(flat);
    return with_bounds(flat, bounds);
}

Graph bound_to_calls(const Graph& flat, const ListedCalls& calls) {
    return with_bounds(flat, std::make_shared<Bounds>(calls));
}

}  // namespace ferrule::ir
