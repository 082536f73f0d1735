#include "compiler/lowering/masks.hpp"

#include <algorithm>
#include <cmath>
#include <ranges>

#include "compiler/lowering/demand.hpp"

namespace ferrule::compiler {
namespace {

bool applies_mask(const ir::Node& node) {
    const auto* map = node.as<ir::Map>();
    return map != nullptr && (map->op == Op::add || map->op == Op::sub || map->op == Op::select);
}

/// A gather is left out, so that no table of embeddings is searched.
bool passes_mask_on(const ir::Graph& graph, const ir::Node& node) {
    const auto* map = node.as<ir::Map>();
    return applies_mask(node) || (map != nullptr && map->op == Op::mul) || node.is<ir::Cast>() ||
           (is_view(graph, node) && !node.is<ir::Gather, ir::Lookup>());
}

bool exceeds_f16(const HostArray& array) {
    if (array.dtype() != f32 && array.dtype() != f64) return false;
    return std::ranges::any_of(std::views::iota(std::int64_t{0}, array.size()), [&](std::int64_t i) {
        const double magnitude = std::abs(array.at(i).real());
        return magnitude > largest_f16 && std::isfinite(magnitude);
    });
}

/// Those that could be masks, which weights are not.
std::vector<bool> find_applied_values(const ir::Graph& graph) {
    std::vector<bool> applied(graph.value_count());
    for (const ir::Node& node : graph.nodes() | std::views::reverse) {
        if (!applies_mask(node) && (!applied[node.results[0]] || !passes_mask_on(graph, node))) continue;
        for (const ir::ValueId operand : node.operands) applied[operand] = true;
    }
    return applied;
}

}  // namespace

std::vector<bool> find_masked_values(const ir::Graph& graph) {
    const std::vector<bool> applied = find_applied_values(graph);
    std::vector<bool> masked(graph.value_count());
    const auto is_masked = [&](ir::ValueId value) -> bool { return masked[value]; };
    for (const ir::Node& node : graph.nodes()) {
        const ir::ValueId value = node.results[0];
        const auto* constant = node.as<ir::Constant>();
        masked[value] = constant != nullptr
                            ? applied[value] && exceeds_f16(constant->array)
                            : passes_mask_on(graph, node) && std::ranges::any_of(node.operands, is_masked);
    }
    return masked;
}

}  // namespace ferrule::compiler
