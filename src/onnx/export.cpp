#include "onnx/export.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "base/shape.hpp"
#include "graph/specialize.hpp"
#include "ops/lowering.hpp"

namespace ferrule::onnx {
namespace {

constexpr std::int64_t lowest = std::numeric_limits<std::int64_t>::min();

Shape as_numbers(const Axes& axes) {
    return {axes.begin(), axes.end()};
}

Name reshaped(GraphWriter& w, const Name& x, const Extents& shape) {
    return w.node("Reshape", {x, w.list(shape)}, {{"allowzero", std::int64_t{1}}});
}

Name transposed(GraphWriter& w, const Name& x, const Axes& order) {
    return std::ranges::is_sorted(order) ? x : w.node("Transpose", {x}, {{"perm", as_numbers(order)}});
}

Name range(GraphWriter& w, const Extent& start, const Extent& count, std::int64_t step = 1) {
    return w.node("Range", {w.extent(start), w.extent(start + (count * step)), w.extent(step)});
}

Name taken(GraphWriter& w, const Name& x, const Name& indices, std::int64_t axis) {
    return w.node("Gather", {x, indices}, {{"axis", axis}});
}

Name write(const ir::Constant& constant, const Exported& e) {
    return e.w.constant(constant.array);
}

Name write(const ir::ExtentList& list, const Exported& e) {
    return e.w.list(list.values);
}

Name write(const ir::Iota& iota, const Exported& e) {
    return range(e.w, 0, iota.count);
}

Name write(const ir::Cast& cast, const Exported& e) {
    return e.w.cast(e[0], cast.dtype);
}

Name write(const ir::Reshape& reshape, const Exported& e) {
    return reshaped(e.w, e[0], reshape.shape);
}

Name write(const ir::Permute& permute, const Exported& e) {
    return transposed(e.w, e[0], permute.order);
}

Name write(const ir::Broadcast& broadcast, const Exported& e) {
    return e.w.node("Expand", {e[0], e.w.list(broadcast.shape)});
}

Name write(const ir::Slice& slice, const Exported& e) {
    Extents starts;
    Extents ends;
    Extents steps;
    for (const int axis : all_axes(slice.shape.size())) {
        // An end of -1 would count from the back, so a backward slice is a forward one that is then flipped.
        const std::int64_t step = std::abs(slice.steps[axis]);
        const Extent reach = Extent::max(slice.shape[axis] - 1, 0) * step;
        starts.push_back(slice.steps[axis] < 0 ? Extent::max(slice.starts[axis] - reach, 0) : slice.starts[axis]);
        ends.push_back(starts.back() + (slice.shape[axis] * step));
        steps.emplace_back(step);
    }
    Name result =
        e.w.node("Slice", {e[0], e.w.list(starts), e.w.list(ends), e.w.list(all_axes(steps.size())), e.w.list(steps)});
    for (const int axis : all_axes(steps.size())) {
        if (slice.steps[axis] < 0) result = flipped(e.w, result, axis);
    }
    return result;
}

/// Pads one axis with a gather, which ONNX's `Pad` cannot replace for symmetric or very long borders.
Name pad_by_positions(GraphWriter& w, const Name& x, const ir::Pad& pad, int axis, const Extent& extent) {
    const Name positions = range(w, 0 - pad.before[axis], pad.before[axis] + extent + pad.after[axis]);
    if (pad.mode == ir::PadMode::wrap) return taken(w, x, w.node("Mod", {positions, w.extent(extent)}), axis);
    const int repeated = pad.mode == ir::PadMode::symmetric ? 1 : 0;
    const Extent period = Extent::max(2 * (extent - 1 + repeated), 1);
    const Name phase = w.node("Mod", {positions, w.extent(period)});
    return taken(w, x, w.node("Min", {phase, w.node("Sub", {w.extent(period - repeated), phase})}), axis);
}

Name write(const ir::Pad& pad, const Exported& e) {
    const Extents& shape = e.type(0).shape;
    const Name amounts = e.w.list(ops::joined(pad.before, pad.after));
    if (pad.mode == ir::PadMode::constant)
        return e.w.node("Pad", {e[0], amounts, e.w.constant(HostArray(pad.fill.to(e.result().dtype)))});
    if (pad.mode == ir::PadMode::edge) return e.w.node("Pad", {e[0], amounts}, {{"mode", std::string("edge")}});
    Name result = e[0];
    for (const int axis : all_axes(shape.size())) {
        if (pad.before[axis] != 0 || pad.after[axis] != 0)
            result = pad_by_positions(e.w, result, pad, axis, shape[axis]);
    }
    return result;
}

Name write(const ir::Concat& concat, const Exported& e) {
    return e.w.node("Concat", e.operands(), {{"axis", std::int64_t{concat.axis}}});
}

Name write(const ir::Window& window, const Exported& e) {
    const int count = static_cast<int>(window.sizes.size());
    const int first = static_cast<int>(e.type(0).shape.size()) - count;
    Name result = e[0];
    Axes order = all_axes(first);
    for (int i = 0; i < count; ++i) {
        const Name starts = range(e.w, 0, e.result().shape[first + i], window.strides[i]);
        const Name taps = range(e.w, 0, window.sizes[i], window.dilations[i]);
        const Name positions = e.w.node("Add", {e.w.node("Unsqueeze", {starts, e.w.list(Axes{1})}), taps});
        result = taken(e.w, result, positions, first + (2 * i));
        order.insert(order.end(), {first + i, first + count + i});
    }
    return transposed(e.w, result, inverse(order));
}

Name write(const ir::Gather& gather, const Exported& e) {
    const Extent extent = e.type(0).shape[gather.axis];
    const Name indices = e.w.node("Clip", {e.w.cast(e[1], i64), e.w.extent(0 - extent), e.w.extent(extent - 1)});
    return taken(e.w, e[0], indices, gather.axis);
}

Name write(const ir::Sort& sort, const Exported& e) {
    const Attributes attributes{{"axis", std::int64_t{sort.axis}}, {"largest", std::int64_t{sort.descending ? 1 : 0}}};
    return e.w.node("TopK", {e[0], e.w.list(Extents{e.result().shape[sort.axis]})}, attributes, 2)[1];
}

/// `ScatterND` writes along the first axis, which gets one more element for the updates that have no place.
Name write(const ir::Scatter& scatter, const Exported& e) {
    GraphWriter& w = e.w;
    const Extents& shape = e.type(0).shape;
    const Extent extent = shape[scatter.axis];
    Axes order = all_axes(shape.size());
    std::rotate(order.begin(), order.begin() + scatter.axis, order.begin() + scatter.axis + 1);
    Extents updates = shape;
    updates[scatter.axis] = ir::product(e.type(1).shape);
    Extents amounts(2 * shape.size(), 0);
    amounts[shape.size()] = 1;

    const Name given = reshaped(w, w.cast(e[1], i64), {updates[scatter.axis], 1});
    const Name fits = w.node(
        "And", {w.node("Less", {given, w.extent(extent)}), w.node("GreaterOrEqual", {given, w.extent(0 - extent)})});
    const Name places =
        w.node("Where", {fits, w.node("Mod", {given, w.extent(Extent::max(extent, 1))}), w.extent(extent)});
    const Name result = w.node("ScatterND",
                               {w.node("Pad", {transposed(w, e[0], order), w.list(amounts)}), places,
                                transposed(w, reshaped(w, e[2], updates), order)},
                               {{"reduction", std::string(scatter.op ? to_string(*scatter.op) : "none")}});
    return transposed(w, w.node("Slice", {result, w.list(Extents{0}), w.list(Extents{extent})}), inverse(order));
}

/// A sum or maximum over the windows of an image is a pooling.
std::optional<Name> as_pooling(const ir::Reduce& reduce, const Exported& e) {
    const ir::Node& source = e.graph.producer(e.node.operands[0]);
    const auto* window = source.as<ir::Window>();
    const DType dtype = e.result().dtype;
    if (window == nullptr || window->sizes.size() > 3 || (dtype != f32 && dtype != f16)) return std::nullopt;
    const int count = static_cast<int>(window->sizes.size());
    if (reduce.axes != ops::axes_from(count + 2, (2 * count) + 2) || std::ssize(e.type(0).shape) != (2 * count) + 2)
        return std::nullopt;
    if (reduce.op != Op::max && reduce.op != Op::add) return std::nullopt;
    const Attributes attributes{
        {"kernel_shape", window->sizes}, {"strides", window->strides}, {"dilations", window->dilations}};
    Name pooled = e.w.node(reduce.op == Op::max ? "MaxPool" : "AveragePool", {e.names[source.operands[0]]}, attributes);
    if (reduce.op == Op::add)
        pooled = e.w.node("Mul", {pooled, e.w.number(static_cast<double>(element_count(window->sizes)), dtype)});
    return e.w.node("Unsqueeze", {pooled, e.w.list(reduce.axes)});
}

Name write(const ir::Reduce& reduce, const Exported& e) {
    if (std::optional<Name> pooled = as_pooling(reduce, e)) return *pooled;
    static const std::map<Op, const char*> types{
        {Op::add, "ReduceSum"}, {Op::mul, "ReduceProd"}, {Op::min, "ReduceMin"}, {Op::max, "ReduceMax"}};
    return e.w.node(types.at(reduce.op), {e[0], e.w.list(reduce.axes)});
}

Name write(const ir::Scan& scan, const Exported& e) {
    require<Unsupported>(scan.op == Op::add, "opset {} has no running {}", written_opset, to_string(scan.op));
    return e.w.node("CumSum", {e[0], e.w.extent(scan.axis)});
}

Name write(const ir::Matmul& /*matmul*/, const Exported& e) {
    return e.w.node("MatMul", e.operands());
}

Name write(const ir::Conv& conv, const Exported& e) {
    require<Unsupported>(is_float(e.result().dtype), "ONNX's Conv needs floats");
    Attributes attributes{{"strides", conv.strides}, {"dilations", conv.dilations}, {"group", conv.groups}};
    Name input = e[0];
    if (const auto amounts = ir::fixed_shape(ops::joined(conv.pad_before, conv.pad_after))) {
        attributes.push_back({"pads", *amounts});
    } else {
        const Extents all = ops::joined(ops::joined({0, 0}, conv.pad_before), ops::joined({0, 0}, conv.pad_after));
        input = e.w.node("Pad", {input, e.w.list(all)});
    }
    return e.w.node("Conv", {input, e[1]}, attributes);
}

Names write_node(const Exported& e) {
    const auto dispatch = [&](const auto& primitive) -> Names {
        if constexpr (requires { write(primitive, e); }) {
            return {write(primitive, e)};
        } else {
            fail<Unsupported>("ONNX has nothing like it");
        }
    };
    try {
        return std::visit(dispatch, e.node.primitive);
    } catch (const Error&) {
        rethrow_with_context(fmt::format("node '{}' ({})", e.node.source, ir::name_of(e.node.primitive)));
    }
}

}  // namespace

Names Exported::operands(std::size_t first) const {
    Names list;
    for (std::size_t i = first; i < node.operands.size(); ++i) list.push_back((*this)[i]);
    return list;
}

Name flipped(GraphWriter& w, const Name& x, int axis) {
    const Name back = w.list(Extents{-1});
    return w.node("Slice", {x, back, w.list(Extents{lowest}), w.list(Axes{axis}), back});
}

Names write_nodes(GraphWriter& writer, const ir::Graph& graph, const Names& arguments) {
    const std::vector<bool> needed = ir::find_needed(graph);
    Names names(graph.value_count());
    for (std::size_t i = 0; i < arguments.size(); ++i) names[graph.inputs()[i].value] = arguments[i];
    for (const ir::Node& node : graph.nodes()) {
        if (node.is<ir::Input>() || std::ranges::none_of(node.results, [&](ir::ValueId v) { return needed[v]; }))
            continue;
        const Names results = write_node({writer, graph, node, names});
        for (std::size_t i = 0; i < results.size(); ++i) {
            names[node.results[i]] = results[i];
            writer.learn_extents({results[i], graph.type(node.results[i])});
        }
    }
    Names outputs;
    for (const ir::NamedValue& output : graph.outputs()) outputs.push_back(names[output.value]);
    return outputs;
}

}  // namespace ferrule::onnx
