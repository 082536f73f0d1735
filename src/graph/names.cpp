#include "graph/names.hpp"

#include <algorithm>
#include <atomic>

#include "base/error.hpp"
#include "base/overloaded.hpp"
#include "graph/infer.hpp"

// What looks inside an extent is in extent.cpp.

namespace ferrule::ir {

std::string new_name() {
    static std::atomic<std::uint64_t> count;
    return fmt::format("?{}", ++count);
}

bool depends_on_data(const Extent& extent) {
    NameCollector used;
    used.add(extent);
    return std::ranges::any_of(used.names(), [](const std::string& name) { return name.starts_with('?'); });
}

void Substitution::bind(const std::string& name, const Extent& replacement) {
    replacements_.insert_or_assign(name, replacement);
    seen_.clear();
}

const Extent* Substitution::find(std::string_view name) const {
    const auto found = replacements_.find(name);
    return found == replacements_.end() ? nullptr : &found->second;
}

Type Substitution::operator()(Type type) const {
    for (Extent& extent : type.shape) extent = (*this)(extent);
    return type;
}

void NameCollector::add(const Type& type) {
    for (const Extent& extent : type.shape) add(extent);
}

void NameCollector::add(const Node& node) {
    Primitive primitive = node.primitive;
    for_each_extent(primitive, [&](Extent& extent) { add(extent); });
    for (const Region& region : node.regions) {
        NameCollector inside;
        for (const Node& inner : region->nodes()) inside.add(inner);
        for (const Node& inner : region->nodes()) {
            if (inner.decision() == nullptr) continue;
            for (const std::string& name : inner.decision()->names) inside.names_.erase(name);
        }
        names_.merge(inside.names_);
    }
}

void for_each_extent(Primitive& primitive, const std::function<void(Extent&)>& visit) {
    const auto each = [&](auto&... lists) { (std::ranges::for_each(lists, std::cref(visit)), ...); };
    std::visit(Overloaded{
                   [&](Input& p) { each(p.shape); },
                   [&](Argument& p) { each(p.type.shape); },
                   [&](ExtentList& p) { each(p.values); },
                   [&](Iota& p) { visit(p.count); },
                   [&](Reshape& p) { each(p.shape); },
                   [&](Broadcast& p) { each(p.shape); },
                   [&](Slice& p) { each(p.starts, p.shape); },
                   [&](Pad& p) { each(p.before, p.after); },
                   [&](Conv& p) { each(p.pad_before, p.pad_after); },
                   [&](Sort& p) { visit(p.count); },
                   [&](Custom& p) { each(p.space, p.extents); },
                   [&](Loop& p) { visit(p.count); },
                   [&](std::derived_from<Decision> auto& p) {
                       for (Type& result : p.results) each(result.shape);
                   },
                   [&](FilterGradient& p) { each(p.conv.pad_before, p.conv.pad_after, p.window); },
                   [](auto&) {},
               },
               primitive);
}

void bind_inputs(const Graph& graph, std::span<const Extents> shapes, Substitution& names) {
    require(shapes.size() == graph.inputs().size(), "the graph takes {} inputs, but {} were given",
            graph.inputs().size(), shapes.size());
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        const Extents& declared = graph.type(graph.inputs()[i].value).shape;
        for (std::size_t axis = 0; axis < declared.size() && declared.size() == shapes[i].size(); ++axis) {
            const std::optional<std::string> name = declared[axis].name();
            if (name && names.find(*name) == nullptr) names.bind(*name, shapes[i][axis]);
        }
    }
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        const NamedValue& input = graph.inputs()[i];
        const Extents& declared = graph.type(input.value).shape;
        std::string conflict;
        const auto fits = [&](const Extent& extent, const Extent& given) {
            const Extent bound = names(extent);
            if (may_equal(bound - given, 0)) return true;
            if (!extent.number()) conflict = fmt::format(" with {} = {}", to_string(extent), to_string(bound));
            return false;
        };
        if (!std::ranges::equal(declared, shapes[i], fits)) {
            fail("input '{}' has the shape {}, but the graph needs {}{}", input.name, to_string(shapes[i]),
                 to_string(declared), conflict);
        }
    }
}

void bind_measured(const Decision& measure, const HostArray& numbers, Substitution& names) {
    constexpr std::int64_t most = std::int64_t{1} << 61;
    std::int64_t position = 0;
    for (const std::string& name : measure.names)
        names.bind(name, std::clamp(numbers.at(position++).integer(), -most, most));
}

void bind_results(const Decision& decision, std::span<const Extents> shapes, Substitution& names) {
    for (std::size_t i = 0; i < shapes.size(); ++i) {
        const Extents& declared = decision.results.at(i).shape;
        for (std::size_t axis = 0; axis < std::min(declared.size(), shapes[i].size()); ++axis) {
            const std::optional<std::string> name = declared[axis].name();
            if (name && std::ranges::count(decision.names, *name) > 0) names.bind(*name, shapes[i][axis]);
        }
    }
}

}  // namespace ferrule::ir
