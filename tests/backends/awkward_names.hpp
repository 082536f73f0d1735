#pragma once

#include <string>
#include <vector>

#include "ferrule/ferrule.hpp"
#include "ops/lowering.hpp"

namespace ferrule::test {

/// It would end a line, a comment or a string, and start a directive, if it were pasted into source.
inline const std::string awkward_name = "*/ \"\\\n\n#error a name became code\n";

/// A template, a reduction and a traced kernel, in which `name` is a part of every name that a model can give.
/// Its input is f32 [1, 2, 4, 4], with an open height.
inline Graph graph_named(const std::string& name) {
    Graph graph;
    const ops::SourceScope nodes(graph, name + "node");
    const Value x = graph.input(name + "x", f32, {1, 2, Extent(name + "height"), 4});
    const Value weights = graph.constant(Tensor::from(std::vector<float>(72, 1), {4, 2, 3, 3}));
    const Value totals = sum(relu(conv(x, weights, {.padding = 1})), {0, 2, 3});
    graph.output(name + "y", parallel_for_each({4}, [&](const Index& i) { return totals[i] + totals[i[0] + 1]; }));
    return graph;
}

}  // namespace ferrule::test
