#include "reference/evaluate.hpp"

#include <algorithm>
#include <optional>

#include "base/error.hpp"
#include "base/overloaded.hpp"
#include "graph/specialize.hpp"
#include "reference/lanes.hpp"
#include "reference/offsets.hpp"
#include "reference/oracle.hpp"
#include "reference/primitives.hpp"

namespace ferrule::reference {
namespace {

HostArray widened(const HostArray& array) {
    return is_float(array.dtype()) ? convert(array, f64) : array;
}

}  // namespace

HostArray evaluate(const ir::Graph& graph, const ir::Node& node, std::span<const HostArray> operands) {
    const DType dtype = graph.type(node.results[0]).dtype;
    const Shape shape = graph.shape(node.results[0]);
    if (element_count(shape) == 0) return {dtype, shape, std::vector<std::byte>()};
    // The other axes of an empty operand may be far too long to walk.
    if (node.is<ir::Reduce, ir::Conv, ir::FilterGradient>() && operands[0].size() == 0) {
        const Op op = node.is<ir::Reduce>() ? node.as<ir::Reduce>()->op : Op::add;
        const HostArray element = HostArray(identity(op, dtype).to(dtype)).reshaped(Shape(shape.size(), 1));
        return compute(ir::Broadcast{}, {&element, 1}, shape);
    }
    const auto run = Overloaded{
        [](const ir::Constant& constant) { return constant.array; },
        [&](const ir::Iota&) { return HostArray::copy_of(progression(shape[0], 1), shape); },
        [&](const ir::Cast&) { return convert(operands[0], dtype); },
        [&](const ir::Reinterpret&) { return convert(operands[0], dtype); },
        [&](const ir::Map& map) {
            if (map.op != Op::to_bits && map.op != Op::from_bits) return compute(map, operands, shape);
            const HostArray exact = convert(operands[0], graph.type(node.operands[0]).dtype);
            return HostArray(dtype, shape, {exact.bytes().begin(), exact.bytes().end()});
        },
        [&](const ir::Custom& custom) { return convert(compute(custom, operands)[0], dtype); },
        [&](ir::Pad pad) {
            // The operand may be wider than the graph says.
            pad.fill = pad.fill.to(dtype);
            return compute(pad, operands, shape);
        },
        [&](const auto& primitive) -> HostArray {
            if constexpr (requires { compute(primitive, operands, shape); }) {
                return compute(primitive, operands, shape);
            } else {
                fail("{} cannot be evaluated by itself", ir::name_of(node.primitive));
            }
        },
    };
    return std::visit(run, node.primitive);
}

std::vector<HostArray> evaluate(const ir::Graph& graph, std::span<const HostArray> inputs) {
    std::vector<Shape> shapes;
    for (const HostArray& input : inputs) shapes.push_back(input.shape());
    Oracle oracle(inputs);
    const ir::Graph fixed = ir::unroll(graph, shapes, std::ref(oracle));

    std::vector<std::optional<HostArray>> values(fixed.value_count());
    for (std::size_t i = 0; i < inputs.size(); ++i) {
        const auto& [name, value] = fixed.inputs()[i];
        require(inputs[i].dtype() == fixed.type(value).dtype, "input '{}' is {}, but the graph needs {}", name,
                to_string(inputs[i].dtype()), to_string(fixed.type(value).dtype));
        values[value] = widened(inputs[i]);
    }

    std::vector<int> uses_left = ir::count_uses(fixed);
    const auto take = [&](ir::ValueId value) {
        HostArray array = values[value].value();
        if (--uses_left[value] == 0) values[value].reset();
        return array;
    };
    for (const ir::Node& node : fixed.nodes()) {
        const auto is_used = [&](ir::ValueId value) { return uses_left[value] > 0; };
        if (node.is<ir::Input>() || std::ranges::none_of(node.results, is_used)) continue;
        std::vector<HostArray> operands;
        for (const ir::ValueId operand : node.operands) operands.push_back(take(operand));
        const auto* custom = node.as<ir::Custom>();
        const std::vector<HostArray> results =
            custom != nullptr ? compute(*custom, operands) : std::vector{evaluate(fixed, node, operands)};
        for (std::size_t i = 0; i < results.size(); ++i) values[node.results[i]] = widened(results[i]);
    }

    std::vector<HostArray> outputs;
    for (const auto& [name, value] : fixed.outputs()) outputs.push_back(convert(take(value), fixed.type(value).dtype));
    return outputs;
}

}  // namespace ferrule::reference
