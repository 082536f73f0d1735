#include "graph/specialize.hpp"

#include <algorithm>
#include <ranges>

#include "base/error.hpp"
#include "base/overloaded.hpp"

namespace ferrule::ir {
namespace {

ExtentValues bind_extents(const Graph& graph, std::span<const Shape> shapes) {
    require(shapes.size() == graph.inputs().size(), "the graph takes {} inputs, but {} were given",
            graph.inputs().size(), shapes.size());
    ExtentValues values;
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        const NamedValue& input = graph.inputs()[i];
        const Extents& declared = graph.type(input.value).shape;
        std::string conflict;
        const auto fits = [&](const Extent& extent, std::int64_t number) {
            const std::optional<std::string> name = extent.name();
            if (!name) return extent.evaluate(values) == number;
            const std::int64_t bound = values.try_emplace(*name, number).first->second;
            if (bound != number) conflict = fmt::format(" with {} = {}", *name, bound);
            return bound == number;
        };
        if (!std::ranges::equal(declared, shapes[i], fits)) {
            fail("input '{}' has the shape {}, but the graph needs {}{}", input.name, ferrule::to_string(shapes[i]),
                 to_string(declared), conflict);
        }
    }
    return values;
}

Primitive with_numbers(Primitive primitive, const ExtentValues& values) {
    const auto fix = [&](auto&... lists) {
        (std::ranges::for_each(lists, [&](Extent& extent) { extent = extent.evaluate(values); }), ...);
    };
    if (const auto* list = std::get_if<ExtentList>(&primitive)) {
        Shape numbers;
        for (const Extent& extent : list->values) numbers.push_back(extent.evaluate(values));
        return Constant{HostArray::copy_of(numbers, {std::ssize(numbers)})};
    }
    std::visit(Overloaded{
                   [&](Iota& p) { p.count = p.count.evaluate(values); },
                   [&](Reshape& p) { fix(p.shape); },
                   [&](Broadcast& p) { fix(p.shape); },
                   [&](Slice& p) { fix(p.starts, p.shape); },
                   [&](Pad& p) { fix(p.before, p.after); },
                   [&](Sort& p) { p.count = p.count.evaluate(values); },
                   [&](Custom& p) { fix(p.space, p.extents); },
                   [&](Conv& p) { fix(p.pad_before, p.pad_after); },
                   [](auto&) {},
               },
               primitive);
    return primitive;
}

/// Copies `source` into `target`, with `arguments` for its inputs, and gives its outputs. Inside a region, `caller`
/// names the node that holds it.
std::vector<ValueId> expand(Graph& target, const Graph& source, const std::vector<ValueId>& arguments,
                            const ExtentValues& values, const std::string& caller) {
    const std::vector<int> uses = count_uses(source);
    std::vector<ValueId> copies(source.value_count());
    for (std::size_t i = 0; i < arguments.size(); ++i) copies[source.inputs()[i].value] = arguments[i];

    for (const Node& node : source.nodes()) {
        if (node.is<Input>() || std::ranges::none_of(node.results, [&](ValueId v) { return uses[v] > 0; })) continue;
        const std::string& label = caller.empty() ? node.source : caller;
        std::vector<ValueId> operands;
        for (const ValueId operand : node.operands) operands.push_back(copies[operand]);
        if (node.is<Composite>()) {
            const std::vector<ValueId> results = expand(target, *node.regions[0], operands, values, label);
            for (std::size_t i = 0; i < results.size(); ++i) copies[node.results[i]] = results[i];
            continue;
        }
        try {
            const std::vector<ValueId> results =
                target.add({with_numbers(node.primitive, values), std::move(operands), {}, label});
            for (std::size_t i = 0; i < results.size(); ++i) copies[node.results[i]] = results[i];
        } catch (const Error&) {
            rethrow_with_context(fmt::format("the input shapes do not fit node '{}'", label));
        }
    }
    std::vector<ValueId> outputs;
    for (const NamedValue& output : source.outputs()) outputs.push_back(copies[output.value]);
    return outputs;
}

}  // namespace

Graph specialize(const Graph& graph, std::span<const Shape> input_shapes) {
    const ExtentValues values = bind_extents(graph, input_shapes);
    Graph result;
    std::vector<ValueId> inputs;
    for (const NamedValue& input : graph.inputs()) {
        inputs.push_back(
            result.add_input(input.name, {graph.type(input.value).dtype, to_extents(input_shapes[inputs.size()])}));
    }
    const std::vector<ValueId> outputs = expand(result, graph, inputs, values, "");
    for (std::size_t i = 0; i < outputs.size(); ++i) result.add_output(graph.outputs()[i].name, outputs[i]);
    return result;
}

std::vector<int> count_uses(const Graph& graph) {
    std::vector<int> uses(graph.value_count());
    for (const NamedValue& output : graph.outputs()) ++uses[output.value];
    for (const Node& node : graph.nodes() | std::views::reverse) {
        if (std::ranges::none_of(node.results, [&](ValueId value) { return uses[value] > 0; })) continue;
        for (const ValueId operand : node.operands) ++uses[operand];
    }
    return uses;
}

}  // namespace ferrule::ir
