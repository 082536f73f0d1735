#include <algorithm>

#include "base/error.hpp"
#include "onnx/export.hpp"

namespace ferrule::onnx {
namespace {

WrittenGraph finish(GraphWriter writer, const Names& values, const std::vector<ir::Type>& types) {
    std::vector<TypedName> outputs;
    outputs.reserve(types.size());
    for (const ir::Type& type : types) outputs.push_back({writer.fresh_name("result"), type});
    return std::move(writer).finish(values, outputs);
}

std::vector<ir::Type> output_types(const ir::Graph& graph) {
    std::vector<ir::Type> types;
    for (const ir::NamedValue& output : graph.outputs()) types.push_back(graph.type(output.value));
    return types;
}

/// The body of an ONNX `Loop`, with its inputs declared.
struct Body {
    Body(const GraphWriter& outer, const ir::Graph& region, std::size_t carried) : w(outer.nested()) {
        step = input({i64, {}});
        goes_on = input({boolean, {}});
        for (std::size_t i = 0; i < carried; ++i) arguments.push_back(input(region.type(region.inputs()[i].value)));
    }

    Name input(const ir::Type& type) {
        Name name = w.fresh_name("argument");
        w.add_input({name, type});
        return name;
    }

    GraphWriter w;
    Name step;
    Name goes_on;
    Names arguments;
};

Names front(Names names, std::size_t count) {
    names.resize(count);
    return names;
}

Names chained(Names a, const Names& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
}

/// The one axis that a region reduces along, if that is so.
std::optional<std::int64_t> single_axis(const ir::Graph& region) {
    const auto node = std::ranges::find_if(region.nodes(), [](const ir::Node& n) { return n.is<ir::Reduce>(); });
    if (node == region.nodes().end() || node->as<ir::Reduce>()->axes.size() != 1) return std::nullopt;
    return node->as<ir::Reduce>()->axes[0];
}

}  // namespace

Names write(const ir::Composite& composite, const Exported& e) {
    const ir::Graph& region = *e.node.regions[0];
    if (composite.name == "softmax" || composite.name == "log_softmax") {
        if (const auto axis = single_axis(region))
            return {e.w.node(composite.name == "softmax" ? "Softmax" : "LogSoftmax", {e[0]}, {{"axis", *axis}})};
    }
    if (composite.name == "batch_norm") {
        const double epsilon = e.graph.producer(e.node.operands[5]).as<ir::Constant>()->array.at(0).real();
        Names in{e[0]};
        for (std::size_t i = 1; i < 5; ++i)
            in.push_back(e.type(i).dtype == e.type(0).dtype ? e[i] : e.w.cast(e[i], e.type(0).dtype));
        return {e.w.node("BatchNormalization", in, {{"epsilon", static_cast<float>(epsilon)}})};
    }
    return write_nodes(e.w, region, e.operands());
}

Names write(const ir::Loop& loop, const Exported& e) {
    const ir::Graph& region = *e.node.regions[0];
    Body body(e.w, region, loop.carried);
    const Name position = loop.reverse ? body.w.node("Sub", {body.w.extent(loop.count - 1), body.step}) : body.step;
    for (std::size_t i = loop.carried; i < e.node.operands.size(); ++i)
        body.arguments.push_back(i < loop.carried + loop.sequences ? body.w.node("Gather", {e[i], position}) : e[i]);
    const Names outputs = chained({body.goes_on}, write_nodes(body.w, region, body.arguments));
    std::vector<ir::Type> types = output_types(region);
    types.insert(types.begin(), {boolean, {}});

    const Names in = chained({e.w.extent(loop.count), ""}, front(e.operands(), loop.carried));
    Names results = e.w.node("Loop", in, {{"body", finish(std::move(body.w), outputs, types)}}, e.node.results.size());
    for (std::size_t i = loop.carried; loop.reverse && i < results.size(); ++i)
        results[i] = flipped(e.w, results[i], 0);
    return results;
}

Names write(const ir::While& loop, const Exported& e) {
    const ir::Graph& region = *e.node.regions[0];
    Body body(e.w, region, loop.carried);
    const Names outputs = write_nodes(body.w, region, chained(body.arguments, e.operands(1 + loop.carried)));
    return e.w.node("Loop", chained({""}, front(e.operands(), 1 + loop.carried)),
                    {{"body", finish(std::move(body.w), outputs, output_types(region))}}, e.node.results.size());
}

Names write(const ir::If& /*branch*/, const Exported& e) {
    const auto branch = [&](const ir::Graph& region) {
        GraphWriter w = e.w.nested();
        const Names outputs = write_nodes(w, region, e.operands(1));
        return finish(std::move(w), outputs, output_types(region));
    };
    return e.w.node("If", {e[0]},
                    {{"then_branch", branch(*e.node.regions[0])}, {"else_branch", branch(*e.node.regions[1])}},
                    e.node.results.size());
}

Names write(const ir::Measure& measure, const Exported& e) {
    const Name numbers = e.w.node("Reshape", {e[0], e.w.list(Extents{-1})});
    for (std::size_t i = 0; i < measure.names.size(); ++i)
        e.w.bind(measure.names[i], e.w.node("Gather", {numbers, e.w.extent(i)}));
    return {e[0]};
}

}  // namespace ferrule::onnx
