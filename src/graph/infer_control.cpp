#include <algorithm>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "base/text.hpp"
#include "graph/infer.hpp"

namespace ferrule::ir {
namespace {

using Types = std::vector<Type>;

bool may_be_same_type(const Type& a, const Type& b) {
    return a.dtype == b.dtype && may_equal(a.shape, b.shape);
}

void check_types(std::span<const Type> found, std::span<const Type> needed, std::string_view role) {
    if (std::ranges::equal(found, needed, may_be_same_type)) return;
    const auto list = [](std::span<const Type> types) {
        return types.empty() ? "none" : join(types, ", ", [](const Type& type) { return to_string(type); });
    };
    fail("{} are {}, but must be {}", role, list(found), list(needed));
}

Types types_of(const Graph& graph, const std::vector<NamedValue>& values) {
    Types types;
    for (const NamedValue& named : values) types.push_back(graph.type(named.value));
    return types;
}

/// Checks that a region takes the arguments, and gives the types of its outputs.
Types call_types(const Graph& region, std::span<const Type> arguments) {
    check_types(arguments, types_of(region, region.inputs()), "the region's operands");
    return types_of(region, region.outputs());
}

void check_condition(std::span<const Type> types) {
    require(!types.empty() && types[0] == Type{boolean, {}}, "the condition is not one boolean of rank 0");
}

Types infer_loop(const Loop& loop, const Graph& body, std::span<const Type> operands) {
    require(loop.carried + loop.sequences <= operands.size() && loop.carried <= body.outputs().size(),
            "it has too few operands or results");
    require(loop.count.number().value_or(0) >= 0, "the number of steps is negative");
    Types arguments(operands.begin(), operands.end());
    for (Type& sequence : std::span(arguments).subspan(loop.carried, loop.sequences)) {
        if (sequence.shape.empty() || !may_equal(sequence.shape[0] - loop.count, 0)) {
            fail("a sequence does not have {} elements along its first axis", to_string(loop.count));
        }
        sequence.shape.erase(sequence.shape.begin());
    }
    Types results = call_types(body, arguments);
    check_types(std::span(results).first(loop.carried), operands.first(loop.carried), "the next carried values");
    std::copy_n(operands.begin(), loop.carried, results.begin());
    for (Type& element : std::span(results).subspan(loop.carried))
        element.shape.insert(element.shape.begin(), loop.count);
    return results;
}

void check_while(const While& loop, const Graph& body, std::span<const Type> operands) {
    check_condition(operands);
    const Types outputs = call_types(body, operands.subspan(1));
    check_condition(outputs);
    require(outputs.size() == loop.results.size() + 1 && loop.carried <= loop.results.size(),
            "its region has the wrong number of outputs");
    check_types(std::span(outputs).subspan(1, loop.carried), std::span(loop.results).first(loop.carried),
                "the next carried values");
}

}  // namespace

std::vector<Type> infer_control(const Node& node, std::span<const Type> operands) {
    const std::size_t regions = node.is<Composite, Loop, While>() ? 1 : 0;
    require(node.regions.size() == (node.is<If>() ? 2 : regions) || (node.is<Composite>() && node.regions.size() == 2),
            "it has the wrong number of regions");
    if (node.is<Composite>()) return call_types(*node.regions[0], operands);
    if (const auto* loop = node.as<Loop>()) return infer_loop(*loop, *node.regions[0], operands);

    const Decision& decision = *node.decision();
    if (node.is<Measure>()) {
        require(operands.size() == 1 && operands[0].dtype == i64 && product(operands[0].shape) == decision.names.size(),
                "it needs one operand, with an i64 for each name");
        return {operands[0]};
    }
    if (node.is<If>()) {
        check_condition(operands);
        for (const Region& branch : node.regions) {
            check_types(call_types(*branch, operands.subspan(1)), decision.results, "a branch's results");
        }
    }
    if (const auto* loop = node.as<While>()) check_while(*loop, *node.regions[0], operands);
    if (const auto* deferred = node.as<Deferred>()) require(deferred->deciding <= operands.size(), "it lacks operands");
    return decision.results;
}

}  // namespace ferrule::ir
