#include "compiler/segments.hpp"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "base/error.hpp"
#include "graph/specialize.hpp"

namespace ferrule::compiler {
namespace {

using ir::Graph;
using ir::Node;
using ir::ValueId;
using Values = std::vector<ValueId>;

/// For each value, whether constants and extents are enough to compute it.
std::vector<bool> find_derived(const Graph& graph) {
    std::vector<bool> derived(graph.value_count());
    for (const Node& node : graph.nodes()) {
        const bool is_derived = !node.is<ir::Input, ir::Argument>() && node.decision() == nullptr &&
                                std::ranges::all_of(node.operands, [&](ValueId v) { return derived[v]; });
        for (const ValueId result : node.results) derived[result] = is_derived;
    }
    return derived;
}

void add_outputs(Graph& graph, const Values& outputs) {
    for (const ValueId output : outputs) graph.add_output(std::to_string(graph.outputs().size()), output);
}

/// Gives a segment's graph an input for each name that no other input binds.
void add_carriers(Segment& segment) {
    const Graph& source = segment.graph;
    ir::NameCollector used;
    for (const Node& node : source.nodes()) used.add(node);
    ir::Names unbound = used.names();
    for (const ir::NamedValue& input : source.inputs()) {
        for (const Extent& extent : source.type(input.value).shape) unbound.erase(extent.name().value_or(""));
    }
    if (unbound.empty()) return;

    Graph result;
    ir::Substitution names;
    for (const std::string& name : unbound) {
        const Extent positive = ir::new_name();
        const Extent negative = ir::new_name();
        result.add_input("extent " + name, {u8, {0, positive, negative}});
        names.bind(name, positive - negative);
        segment.names.push_back(name);
    }
    Values inputs;
    for (const auto& [name, value] : source.inputs())
        inputs.push_back(result.add_input(name, names(source.type(value))));
    add_outputs(result, ir::Copier(result, names).copy(source, inputs));
    segment.graph = std::move(result);
}

class Divider {
public:
    explicit Divider(const Graph& graph)
        : graph_(graph), derived_(find_derived(graph)), round_of_(graph.value_count()) {}

    std::vector<Round> run() {
        const std::vector<bool> needed = ir::find_needed(graph_);
        for (const Node& node : graph_.nodes()) {
            if (needed[node.results[0]]) place(node);
        }
        for (const ir::NamedValue& output : graph_.outputs()) request(output.value);
        // A segment asks earlier ones for its inputs, so the last comes first.
        for (std::size_t round = rounds_.size(); round-- > 0;) cut_segment(round);
        note_finished();
        return std::move(rounds_);
    }

private:
    void place(const Node& node) {
        std::size_t round = 0;
        for (const ValueId operand : node.operands) round = std::max(round, round_of_[operand]);
        if (!round_of_name_.empty()) {
            ir::NameCollector used;
            used.add(node);
            for (const std::string& name : used.names()) {
                if (round_of_name_.contains(name)) round = std::max(round, round_of_name_.at(name));
            }
        }
        if (const ir::Decision* decision = node.decision()) {
            const Node& placed = rounds_[round].decisions.emplace_back(with_constants_inside(node));
            for (const ValueId operand : placed.operands) request(operand);
            ++round;
            for (const std::string& name : decision->names) round_of_name_[name] = round;
            rounds_.resize(std::max(rounds_.size(), round + 1));
        }
        for (const ValueId result : node.results) round_of_[result] = round;
    }

    /// Asks for a value as a tensor, which an input or a decision's result already is.
    void request(ValueId value) {
        const Node& node = graph_.producer(value);
        if (!node.is<ir::Input>() && node.decision() == nullptr) requested_[round_of_[value]].insert(value);
    }

    void cut_segment(std::size_t round) {
        if (!requested_.contains(round)) return;
        Segment& segment = rounds_[round].segment.emplace();
        segment.outputs.assign(requested_[round].begin(), requested_[round].end());
        segment.graph = ir::extract(graph_, segment.inputs, segment.outputs, [&](ValueId value) {
            return derived_[value] || (round_of_[value] == round && graph_.producer(value).decision() == nullptr);
        });
        add_carriers(segment);
        for (const ValueId input : segment.inputs) request(input);
    }

    /// Weights must be constants in the plan that uses them, or they could not be packed ahead.
    Node with_constants_inside(const Node& original) const {
        if (original.regions.empty()) return original;
        const std::size_t carried = original.is<ir::While>() ? original.as<ir::While>()->carried : 0;
        const auto moves = [&](std::size_t input) {
            return input >= carried && derived_[original.operands[input + 1]];
        };
        Node node = original;
        node.operands.resize(1);
        Values moved;
        for (std::size_t i = 0; i + 1 < original.operands.size(); ++i) {
            (moves(i) ? moved : node.operands).push_back(original.operands[i + 1]);
        }
        Values none;
        const Graph constants = ir::extract(graph_, none, moved, [&](ValueId value) { return derived_[value]; });
        for (ir::Region& region : node.regions) {
            auto result = std::make_shared<Graph>();
            ir::Copier copier(*result, {});
            const Values copies = copier.copy(constants, {});
            auto next = copies.begin();
            Values arguments;
            for (const auto& [name, value] : region->inputs()) {
                arguments.push_back(moves(arguments.size()) ? *next++ : result->add_input(name, region->type(value)));
            }
            add_outputs(*result, copier.copy(*region, arguments));
            region = std::move(result);
        }
        return node;
    }

    void note_finished() {
        std::set<ValueId> later;
        for (const ir::NamedValue& output : graph_.outputs()) later.insert(output.value);
        for (auto& round : rounds_ | std::views::reverse) {
            Values used = round.segment ? round.segment->inputs : Values();
            for (const Node& node : round.decisions)
                used.insert(used.end(), node.operands.begin(), node.operands.end());
            for (const ValueId value : used) {
                if (later.insert(value).second) round.finished.push_back(value);
            }
        }
    }

    const Graph& graph_;
    std::vector<bool> derived_;
    std::vector<std::size_t> round_of_;
    std::map<std::string, std::size_t> round_of_name_;
    std::map<std::size_t, std::set<ValueId>> requested_;
    std::vector<Round> rounds_{1};
};

}  // namespace

Shape carrier_shape(std::int64_t number) {
    return {0, std::max<std::int64_t>(number, 0), std::max<std::int64_t>(-number, 0)};
}

std::vector<Round> divide_into_rounds(const Graph& graph) {
    return Divider(graph).run();
}

const Node* first_decision(const Graph& graph) {
    const std::vector<bool> needed = ir::find_needed(graph);
    const auto found = std::ranges::find_if(
        graph.nodes(), [&](const Node& node) { return node.decision() != nullptr && needed[node.results[0]]; });
    return found == graph.nodes().end() ? nullptr : &*found;
}

void require_static(const Graph& graph) {
    if (const Node* node = first_decision(graph)) {
        fail<Unsupported>(
            "the program is not one static plan, because the host must read a value for node '{}'; it can be called, "
            "but not planned, bound or recorded",
            node->source);
    }
}

bool may_settle_by_shapes(const Graph& graph) {
    const std::vector<bool> needed = ir::find_needed(graph);
    const std::vector<bool> derived = find_derived(graph);
    return std::ranges::any_of(graph.nodes(), [&](const Node& node) {
        return node.decision() != nullptr && !node.is<ir::While>() && needed[node.results[0]] &&
               std::ranges::all_of(std::span(node.operands).first(deciding_operands(node)),
                                   [&](ValueId value) { return derived[value]; });
    });
}

std::size_t deciding_operands(const Node& node) {
    const auto* deferred = node.as<ir::Deferred>();
    return deferred != nullptr ? deferred->deciding : 1;
}

}  // namespace ferrule::compiler
