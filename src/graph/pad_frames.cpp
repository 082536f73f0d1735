#include "graph/pad_frames.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "graph/copy.hpp"

namespace ferrule::ir {
namespace {

constexpr const char* source = "pad_to_multiple";

ValueId padded(Graph& graph, ValueId input, const Substitution& rounded) {
    const Extents shape = graph.type(input).shape;
    Pad pad{Extents(shape.size(), 0), {}, PadMode::edge};
    for (const Extent& extent : shape) pad.after.push_back(rounded(extent) - extent);
    return pad.after == pad.before ? input : graph.add(std::move(pad), {input}, source);
}

/// `declared` is the output's shape before any name was rounded.
ValueId cropped(Graph& graph, ValueId output, const Extents& declared, const Substitution& rounded) {
    const Extents whole = graph.type(output).shape;
    Slice slice{Extents(whole.size(), 0), Shape(whole.size(), 1), whole};
    for (std::size_t axis = 0; axis < whole.size(); ++axis) {
        NameCollector used;
        used.add(declared[axis]);
        std::vector<std::string> names;
        std::ranges::copy_if(used.names(), std::back_inserter(names),
                             [&](const std::string& name) { return rounded.find(name) != nullptr; });
        // An axis that mixes several padded ones, such as flattened pixels, has no part that is the frame.
        if (names.size() != 1) continue;
        const Extent& room = *rounded.find(names[0]);
        slice.shape[axis] = ((whole[axis] * names[0]) + room - 1) / Extent::max(room, 1);
    }
    return slice.shape == whole ? output : graph.add(std::move(slice), {output}, source);
}

}  // namespace

Graph pad_frames(const Graph& graph, const std::map<std::string, std::int64_t>& multiples) {
    if (multiples.empty()) return graph;
    NameCollector open;
    for (const NamedValue& input : graph.inputs()) open.add(graph.type(input.value));
    Substitution rounded;
    for (const auto& [name, multiple] : multiples) {
        require(open.names().contains(name), "{}: no input has an extent named '{}'", source, name);
        require(multiple > 0, "{}: the multiple for '{}' is {}", source, name, multiple);
        rounded.bind(name, (Extent(name) + multiple - 1) / multiple * multiple);
    }

    Graph result;
    std::vector<ValueId> inputs;
    for (const auto& [name, value] : graph.inputs()) inputs.push_back(result.add_input(name, graph.type(value)));
    for (ValueId& input : inputs) input = padded(result, input, rounded);
    const std::vector<ValueId> outputs = Copier(result, rounded).copy(graph, inputs);
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        const auto& [name, value] = graph.outputs()[i];
        result.add_output(name, cropped(result, outputs[i], graph.type(value).shape, rounded));
    }
    return result;
}

}  // namespace ferrule::ir
