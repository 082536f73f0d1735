#include "ferrule/verify.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <ranges>
#include <set>

#include "base/error.hpp"
#include "ops/graph_access.hpp"

namespace ferrule {
namespace {

double departure_of(const Tensor& result, const Tensor& reference) {
    constexpr double infinity = std::numeric_limits<double>::infinity();
    if (result.shape() != reference.shape()) return infinity;
    const std::vector<double> got = result.to_doubles();
    const std::vector<double> want = reference.to_doubles();
    double error = 0;
    double size = 0;
    for (std::size_t i = 0; i < got.size(); ++i) {
        if (std::isfinite(got[i]) && std::isfinite(want[i])) {
            error += (got[i] - want[i]) * (got[i] - want[i]);
            size += want[i] * want[i];
        } else if (got[i] != want[i] && !(std::isnan(got[i]) && std::isnan(want[i]))) {
            return infinity;
        }
    }
    return error == 0 ? 0 : std::sqrt(error / size);
}

/// After each of these counts of primitives, one of the user's nodes is complete.
std::vector<std::size_t> find_node_ends(const ir::Graph& graph) {
    const std::vector<ir::Node>& nodes = graph.nodes();
    std::vector<std::size_t> ends;
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        if (nodes[i].is<ir::Input, ir::Constant>()) continue;
        if (!ends.empty() && nodes[ends.back() - 1].source == nodes[i].source) ends.pop_back();
        ends.push_back(i + 1);
    }
    return ends;
}

/// The first `end` primitives, with all that they hand on as outputs.
Graph start_of(const ir::Graph& graph, std::size_t end) {
    const std::span nodes(graph.nodes());
    std::set<ir::ValueId> used_later;
    for (const ir::Node& node : nodes.subspan(end)) used_later.insert(node.operands.begin(), node.operands.end());
    for (const ir::NamedValue& output : graph.outputs()) used_later.insert(output.value);

    Graph start;
    ir::Graph& copy = detail::GraphAccess::state(start)->graph;
    auto input = graph.inputs().begin();
    for (std::size_t i = 0; i < nodes.size(); ++i) {
        if (nodes[i].is<ir::Input>()) {
            copy.add_input(input->name, graph.type(input->value));
            ++input;
        } else if (i < end) {
            for (const ir::ValueId value : copy.add(nodes[i])) {
                if (used_later.contains(value) && !nodes[i].is<ir::Constant>())
                    copy.add_output(std::to_string(value), value);
            }
        }
    }
    return start;
}

/// Without the nodes that come later.
CompileOptions for_start(CompileOptions options, const Graph& start) {
    const ir::Graph& graph = detail::GraphAccess::state(start)->graph;
    std::erase_if(options.f32_nodes, [&](const std::string& name) { return !has_node(graph, name); });
    return options;
}

}  // namespace

std::optional<Departure> find_departure(const Graph& graph, TensorList inputs, const Device& device,
                                        const CompileOptions& options, double tolerance) {
    require<Unsupported>(graph.states().empty(), "a graph with state or random numbers cannot be verified");
    const Device cpu = Device::open("cpu");
    const CompileOptions exact{
        .precision = Precision::f32, .reproducible = true, .pad_to_multiple = options.pad_to_multiple};
    const auto error_of = [&](const Graph& part, const CompileOptions& tried) {
        if (part.outputs().empty()) return 0.0;
        const std::vector<Tensor> got = compile(part, device, tried)(inputs);
        const std::vector<Tensor> want = compile(part, cpu, exact)(inputs);
        double worst = 0;
        for (std::size_t i = 0; i < got.size(); ++i) worst = std::max(worst, departure_of(got[i], want[i]));
        return worst;
    };
    double error = error_of(graph, options);
    if (error <= tolerance) return std::nullopt;

    const ir::Graph& whole = detail::GraphAccess::state(graph)->graph;
    const std::vector<std::size_t> ends = find_node_ends(whole);
    // The graph departs by the end of node `last`, and not before node `first`.
    std::size_t last = ends.size() - 1;
    for (std::size_t first = 0; first < last;) {
        const std::size_t middle = (first + last) / 2;
        const Graph start = start_of(whole, ends[middle]);
        if (const double found = error_of(start, for_start(options, start)); found > tolerance) {
            last = middle;
            error = found;
        } else {
            first = middle + 1;
        }
    }
    return Departure{whole.nodes()[ends.at(last) - 1].source, error};
}

}  // namespace ferrule
