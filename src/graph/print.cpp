#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "graph/graph.hpp"

namespace ferrule::ir {
namespace {

/// What the types of a node's results do not already show.
std::string attributes(const Primitive& primitive) {
    const auto along = [](int axis) { return fmt::format(" axis {}", axis); };
    const auto spacing = [](const auto& p) {
        return fmt::format(" strides {} dilations {}", ferrule::to_string(p.strides), ferrule::to_string(p.dilations));
    };
    return std::visit(
        Overloaded{
            [](const Constant& p) { return p.array.size() == 1 ? " " + to_string(p.array.at(0)) : ""; },
            [](const ExtentList& p) { return " " + to_string(p.values); },
            [](const Permute& p) { return fmt::format(" order [{}]", join(p.order, ", ")); },
            [](const Slice& p) {
                return fmt::format(" from {} steps {}", to_string(p.starts), ferrule::to_string(p.steps));
            },
            [](const Pad& p) {
                static constexpr std::array modes{"constant", "edge", "reflect", "symmetric", "wrap"};
                return fmt::format(" before {} {}{}", to_string(p.before), modes.at(static_cast<std::size_t>(p.mode)),
                                   p.mode == PadMode::constant ? " " + to_string(p.fill) : "");
            },
            [&](const Concat& p) { return along(p.axis); },
            [&](const Gather& p) { return along(p.axis); },
            [&](const Scatter& p) { return fmt::format(" {}{}", p.op ? to_string(*p.op) : "replace", along(p.axis)); },
            [](const Lookup& p) {
                return fmt::format(" at [{}]", join(p.at, ", ", [](const auto& i) { return kernel::to_string(i); }));
            },
            [&](const Sort& p) { return (p.descending ? " descending" : "") + along(p.axis); },
            [&](const Window& p) { return spacing(p); },
            [](const Reduce& p) { return fmt::format(" {} axes [{}]", to_string(p.op), join(p.axes, ", ")); },
            [&](const Scan& p) { return fmt::format(" {}{}", to_string(p.op), along(p.axis)); },
            [&](const Conv& p) {
                return fmt::format("{} padding {} groups {}", spacing(p), to_string(p.pad_before), p.groups);
            },
            [](const Loop& p) {
                return fmt::format(" {} steps{}", to_string(p.count), p.reverse ? " in reverse" : "");
            },
            [](const Measure& p) { return " as " + join(p.names, ", "); },
            [](const auto&) { return std::string(); },
        },
        primitive);
}

void print(const Graph& graph, const std::string& indent, std::string& text) {
    const auto name = [](ValueId value) { return fmt::format("%{}", value); };
    const auto declare = [&](ValueId value) { return fmt::format("%{}: {}", value, to_string(graph.type(value))); };
    for (const NamedValue& input : graph.inputs()) {
        text += fmt::format("{}input '{}' {}\n", indent, input.name, declare(input.value));
    }
    // What is left of tracing a body is shown in its region.
    std::vector<bool> traced(graph.value_count());
    for (const Node& node : graph.nodes()) {
        const bool hidden =
            node.is<Argument>() || std::ranges::any_of(node.operands, [&](ValueId v) { return traced[v]; });
        for (const ValueId result : node.results) traced[result] = hidden;
        if (hidden || node.is<Input>()) continue;
        text += fmt::format("{}{} = {}({}){}{}\n", indent, join(node.results, ", ", declare), name_of(node.primitive),
                            join(node.operands, ", ", name), attributes(node.primitive),
                            node.source.empty() ? "" : "  # " + node.source);
        for (const Region& region : node.regions) print(*region, indent + "    ", text);
    }
    for (const NamedValue& output : graph.outputs()) {
        text += fmt::format("{}output '{}' {}\n", indent, output.name, name(output.value));
    }
}

}  // namespace

std::string_view name_of(const Primitive& primitive) {
    if (const auto* map = std::get_if<Map>(&primitive)) return to_string(map->op);
    if (const auto* composite = std::get_if<Composite>(&primitive)) return composite->name;
    static constexpr std::array names{
        "input",      "constant",  "extents",  "iota", "map",     "cast",   "reinterpret",     "reshape",
        "permute",    "broadcast", "slice",    "pad",  "concat",  "window", "gather",          "scatter",
        "lookup",     "sort",      "reduce",   "scan", "matmul",  "conv",   "filter_gradient", "kernel",
        "recurrence", "composite", "argument", "loop", "measure", "if",     "while",           "deferred"};
    static_assert(names.size() == std::variant_size_v<Primitive>);
    return names.at(primitive.index());
}

std::string to_string(const Type& type) {
    return fmt::format("{} {}", to_string(type.dtype), to_string(type.shape));
}

std::string to_string(const Graph& graph) {
    std::string text;
    print(graph, "", text);
    return text;
}

}  // namespace ferrule::ir
