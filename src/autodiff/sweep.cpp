#include "autodiff/sweep.hpp"

#include <algorithm>
#include <unordered_map>
#include <unordered_set>

#include "autodiff/rules.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"

namespace ferrule::autodiff {
namespace {

using detail::GraphAccess;
using ir::ValueId;

std::size_t position_of(const ir::Graph& graph, ValueId value) {
    return static_cast<std::size_t>(&graph.producer(value) - graph.nodes().data());
}

class Sweeper {
public:
    explicit Sweeper(const Values& xs) : state_(GraphAccess::state(xs.at(0))), graph_(state_->graph) {
        for (const Value& x : xs) {
            sources_.insert(GraphAccess::id(x));
            active_.insert(GraphAccess::id(x));
            first_ = std::min(first_, position_of(graph_, GraphAccess::id(x)));
        }
        for (const ir::Node& node : std::span(graph_.nodes()).subspan(first_)) {
            if (std::ranges::none_of(node.operands, [&](ValueId v) { return active_.contains(v); })) continue;
            for (const ValueId result : node.results) {
                if (is_float(graph_.type(result).dtype)) active_.insert(result);
            }
        }
    }

    void add(const Value& value, const std::optional<Value>& gradient) {
        if (!gradient || !active_.contains(GraphAccess::id(value))) return;
        // Two expressions for one named extent may differ.
        const Value term = reshape(*gradient, value.shape());
        const auto [entry, is_first] = totals_.try_emplace(GraphAccess::id(value), term);
        if (!is_first) entry->second = entry->second + term;
    }

    std::optional<Value> total(ValueId value) const {
        const auto entry = totals_.find(value);
        return entry == totals_.end() ? std::nullopt : std::optional(entry->second);
    }

    void run() {
        const auto has_gradient = [&](ValueId v) { return totals_.contains(v); };
        const auto is_active = [&](ValueId v) { return active_.contains(v); };
        for (std::size_t position = end_; position-- > first_;) {
            const ir::Node& node = graph_.nodes()[position];
            if (std::ranges::any_of(node.results, has_gradient) && std::ranges::any_of(node.operands, is_active))
                pass(step_of(node));
        }
    }

private:
    Step step_of(const ir::Node& node) const {
        Step step{node, {}, {}, {}, {}};
        for (const ValueId operand : node.operands) {
            step.operands.push_back(GraphAccess::value(state_, operand));
            step.wanted.push_back(active_.contains(operand));
        }
        for (const ValueId result : node.results) {
            step.results.push_back(GraphAccess::value(state_, result));
            step.incoming.push_back(total(result));
            step.is_in_branch |= in_branch_.contains(result);
        }
        return step;
    }

    /// Of a ReLU before a max pool, only the winners matter, and the pool's result holds those. So the gradient is
    /// masked while it is small, and goes past the ReLU, whose mask need not be kept.
    void skip_relu_before_pool(Step& step, Values& targets) const {
        const auto* composite = step.node.as<ir::Composite>();
        if (composite == nullptr || composite->name != "max_pool" || sources_.contains(step.node.operands[0])) return;
        if (const std::optional<Value> operand = operand_of_relu(targets[0])) {
            step.incoming[0] = where(step.results[0] > 0, step.gradient(), 0);
            targets[0] = *operand;
        }
    }

    /// A branch ends at a contraction or a region, or else one `where` in a loss would make one of the whole network.
    void note_branches(const Step& step) {
        const ir::Node& node = step.node;
        const auto* map = node.as<ir::Map>();
        const bool starts = map != nullptr && map->op == Op::select;
        const bool ends = node.is<ir::Conv, ir::Matmul, ir::FilterGradient>() || !node.regions.empty();
        if (starts || (step.is_in_branch && !ends)) in_branch_.insert(node.operands.begin(), node.operands.end());
    }

    void pass(Step step) {
        note_branches(step);
        ops::named(fmt::format("gradient of {}", step.node.source), step.results[0], [&] {
            Values targets = step.operands;
            skip_relu_before_pool(step, targets);
            const Gradients gradients = differentiate(step);
            for (std::size_t i = 0; i < gradients.size(); ++i) add(targets[i], gradients[i]);
        });
    }

    std::shared_ptr<detail::GraphState> state_;
    const ir::Graph& graph_;
    /// The nodes that can lie between the sources and the results.
    std::size_t end_ = graph_.nodes().size();
    std::size_t first_ = end_;
    std::unordered_set<ValueId> sources_;
    /// The floats that depend on a source through floats alone.
    std::unordered_set<ValueId> active_;
    std::unordered_set<ValueId> in_branch_;
    std::unordered_map<ValueId, Value> totals_;
};

}  // namespace

Gradients sweep(const Values& ys, const Gradients& seeds, const Values& xs) {
    if (xs.empty()) return {};
    Sweeper sweeper(xs);
    for (std::size_t i = 0; i < ys.size(); ++i) sweeper.add(ys[i], seeds[i]);
    sweeper.run();
    Gradients gradients;
    for (const Value& x : xs) gradients.push_back(sweeper.total(GraphAccess::id(x)));
    return gradients;
}

Inlined inline_region(const Graph& graph, const ir::Graph& region, const Values& arguments) {
    Inlined inlined;
    std::unordered_map<ValueId, Value> copies;
    for (std::size_t i = 0; i < arguments.size(); ++i) {
        const ValueId input = region.inputs()[i].value;
        inlined.inputs.push_back(ops::emit(ir::Reshape{region.type(input).shape}, {arguments[i]}));
        copies.emplace(input, inlined.inputs.back());
    }
    for (const ir::Node& node : region.nodes()) {
        if (node.is<ir::Input>()) continue;
        Values operands;
        for (const ValueId operand : node.operands) operands.push_back(copies.at(operand));
        const Values results = ops::emit_all(graph, node, operands);
        for (std::size_t i = 0; i < results.size(); ++i) copies.emplace(node.results[i], results[i]);
    }
    for (const ir::NamedValue& output : region.outputs()) inlined.outputs.push_back(copies.at(output.value));
    return inlined;
}

Gradients sweep_region(const Inlined& region, const Gradients& seeds, const std::vector<bool>& wanted) {
    Values sources;
    for (std::size_t i = 0; i < wanted.size(); ++i) {
        if (wanted[i]) sources.push_back(region.inputs[i]);
    }
    const Gradients found = sweep(region.outputs, seeds, sources);
    Gradients gradients(wanted.size());
    for (std::size_t i = 0, next = 0; i < wanted.size(); ++i) {
        if (wanted[i]) gradients[i] = found[next++];
    }
    return gradients;
}

std::vector<ir::Type> types_of(const Values& values) {
    std::vector<ir::Type> types;
    for (const Value& value : values) types.push_back({value.dtype(), value.shape()});
    return types;
}

Value or_zeros(const std::optional<Value>& gradient, const Value& value) {
    return gradient ? *gradient : full_like(value, 0);
}

}  // namespace ferrule::autodiff
