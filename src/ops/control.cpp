#include "ferrule/ops/control.hpp"

#include <algorithm>

#include "base/dtype.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "ferrule/ops/creation.hpp"
#include "ferrule/ops/indexing.hpp"
#include "ferrule/ops/logic.hpp"
#include "ferrule/ops/movement.hpp"
#include "graph/copy.hpp"
#include "ops/random_state.hpp"
#include "ops/regions.hpp"

namespace ferrule {
namespace ops {
namespace {

using detail::GraphAccess;

ir::Graph& nodes_of(const Graph& graph) {
    return GraphAccess::state(graph)->graph;
}

ir::Type type_of(const Value& value) {
    return {value.dtype(), value.shape()};
}

Value as_condition(const Value& value) {
    if (value.dtype() != boolean || ir::product(value.shape()).number().value_or(1) != 1) {
        fail("the condition must be one boolean, but is {}", to_string(type_of(value)));
    }
    return reshape(value, {});
}

LoopResult divide(const Values& results, std::size_t carried) {
    const auto middle = results.begin() + static_cast<std::ptrdiff_t>(carried);
    return {{results.begin(), middle}, {middle, results.end()}};
}

/// The nodes that are added to a graph from now on, as a region.
class BodyTrace {
public:
    explicit BodyTrace(Graph graph)
        : graph_(std::move(graph)),
          first_(nodes_of(graph_).value_count()),
          outputs_(nodes_of(graph_).outputs().size()) {}

    Value argument(ir::Type type) {
        const Value value = emit(graph_, ir::Argument{std::move(type)});
        inputs_.push_back(GraphAccess::id(value));
        ++arguments_;
        return value;
    }

    /// The outer values that the region takes after its arguments.
    Values captured() const { return values_of(graph_, std::span(inputs_).subspan(arguments_)); }

    /// Ends the trace. Nodes that are added later stay outside.
    void stop() {
        const ir::Graph& graph = nodes_of(graph_);
        for (const detail::StateDeclaration& state : GraphAccess::state(graph_)->states) {
            const std::string& name = graph.inputs()[state.input].name;
            require(!state.output || *state.output < outputs_ || name == random_state_name,
                    "state '{}' is updated inside a body; give its next value as a result, and update it outside",
                    name);
        }
        inside_.assign(graph.value_count(), false);
        for (auto value = static_cast<ir::ValueId>(first_); value < graph.value_count(); ++value) {
            inside_[value] = !graph.producer(value).is<ir::Input>();
            require<Unsupported>(arguments_ == 0 || !reads_random_state(graph, graph.producer(value)),
                                 "random numbers inside a loop are not supported: every step would get the same");
            if (const ir::Decision* decision = graph.producer(value).decision()) {
                names_.insert(decision->names.begin(), decision->names.end());
                decides_ = true;
            }
        }
    }

    bool decides() const { return decides_; }

    /// Leaves outside what does not depend on an argument, so that a loop computes it once. Repeated numbers stay
    /// inside, where they cost nothing.
    void hoist_invariants() {
        const ir::Graph& graph = nodes_of(graph_);
        std::vector<bool> varies(inside_.size());
        for (auto value = static_cast<ir::ValueId>(first_); value < inside_.size(); ++value) {
            const ir::Node& node = graph.producer(value);
            varies[value] =
                node.is<ir::Argument>() || std::ranges::any_of(node.operands, [&](auto v) { return varies[v]; });
            inside_[value] = varies[value] || is_one_number(graph, value);
        }
    }

    /// True if the extent has a meaning only inside the region.
    bool is_local(const Extent& extent) const {
        ir::NameCollector used;
        used.add(extent);
        return std::ranges::any_of(used.names(), [&](const std::string& name) { return names_.contains(name); });
    }

    ir::Region region(const Values& outputs) {
        const auto inside = [&](ir::ValueId value) { return value < inside_.size() && inside_[value]; };
        return std::make_shared<ir::Graph>(ir::extract(nodes_of(graph_), inputs_, ids_of(graph_, outputs), inside));
    }

private:
    bool is_one_number(const ir::Graph& graph, ir::ValueId value) const {
        const ir::Node& node = graph.producer(value);
        if (const auto* constant = node.as<ir::Constant>()) return constant->array.size() == 1;
        return node.is<ir::Reshape, ir::Broadcast>() && node.operands[0] >= first_ &&
               is_one_number(graph, node.operands[0]);
    }

    Graph graph_;
    std::size_t first_;
    /// How many the graph had before.
    std::size_t outputs_;
    std::vector<ir::ValueId> inputs_;
    std::size_t arguments_ = 0;
    std::vector<bool> inside_;
    ir::Names names_;
    bool decides_ = false;
};

Extent open_extent(ir::Decision& decision) {
    return decision.names.emplace_back(ir::new_name());
}

void require_alike(const std::vector<ir::Type>& types, const Values& values, std::string_view role) {
    require(types.size() == values.size(), "{} differ in number: {} and {}", role, types.size(), values.size());
    for (std::size_t i = 0; i < types.size(); ++i) {
        if (types[i].dtype == values[i].dtype() && std::ssize(types[i].shape) == values[i].rank()) continue;
        fail("{} differ in type or rank: {} and {}", role, to_string(types[i]), to_string(type_of(values[i])));
    }
}

/// Opens each extent of a carried value that a step has changed. False if there was none.
bool open_changed_extents(ir::While& loop, const Values& next) {
    const std::size_t before = loop.names.size();
    for (std::size_t i = 0; i < next.size(); ++i) {
        for (const int axis : all_axes(next[i].rank())) {
            Extent& extent = loop.results[i].shape[axis];
            const bool is_open = std::ranges::count(loop.names, extent.name().value_or("")) > 0;
            if (!is_open && extent != next[i].extent(axis)) extent = open_extent(loop);
        }
    }
    return loop.names.size() > before;
}

/// A counted loop whose body needs the host.
LoopResult loop_on_host(const Graph& graph, const Extent& count, const Values& initial, const LoopBody& body,
                        const LoopOptions& options) {
    const Value steps = extent_value(graph, count);
    Values sequences;
    for (const Value& sequence : options.sequences) {
        sequences.push_back(reshape(sequence, joined({count}, part(sequence.shape(), 1, sequence.rank()))));
    }
    LoopResult result = do_while(steps > 0, both(initial, {full_like(steps, 0)}), [&](Values carried) {
        const Value done = carried.back();
        carried.pop_back();
        Values elements;
        for (const Value& sequence : sequences)
            elements.push_back(take(sequence, options.reverse ? steps - 1 - done : done));
        LoopResult step = body(carried, elements);
        step.carried.push_back(done + 1);
        return WhileStep{done + 1 < steps, std::move(step)};
    });
    result.carried.pop_back();
    for (Value& stacked : result.stacked) stacked = options.reverse ? flip(stacked, 0) : stacked;
    return result;
}

}  // namespace

Values both(Values a, const Values& b) {
    a.insert(a.end(), b.begin(), b.end());
    return a;
}

Extents measure(const Value& numbers) {
    require(!is_float(numbers.dtype()), "it needs integers, not {}", to_string(numbers.dtype()));
    ir::Measure primitive;
    Extents extents(fixed(ir::product(numbers.shape()), "the number of extents"));
    for (Extent& extent : extents) extent = open_extent(primitive);
    emit(std::move(primitive), {cast(numbers, i64)});
    return extents;
}

LoopResult do_while(const Value& starts, const Values& initial, const std::function<WhileStep(const Values&)>& body) {
    const Graph graph = starts.graph();
    ir::While loop;
    loop.carried = initial.size();
    for (const Value& value : initial) loop.results.push_back(type_of(value));
    for (;;) {
        BodyTrace trace(graph);
        Values carried;
        for (const ir::Type& type : loop.results) carried.push_back(trace.argument(type));
        const auto [goes_on, step] = body(carried);
        const Values outputs = both({as_condition(goes_on)}, both(step.carried, step.stacked));
        trace.stop();
        require_alike(loop.results, step.carried, "the carried values before and after a step");
        if (open_changed_extents(loop, step.carried)) continue;

        const bool varies = !loop.names.empty();
        for (const Value& element : step.stacked) {
            ir::Type& type = loop.results.emplace_back(element.dtype(), Extents{open_extent(loop)});
            for (const Extent& extent : element.shape()) {
                type.shape.push_back(trace.is_local(extent) || (varies && !extent.number()) ? open_extent(loop)
                                                                                            : extent);
            }
        }
        require(!loop.results.empty(), "it has no result");
        ir::Node node{.primitive = std::move(loop), .regions = {trace.region(outputs)}};
        const Values operands = both({as_condition(starts)}, both(initial, trace.captured()));
        return divide(emit_all(graph, std::move(node), operands), initial.size());
    }
}

}  // namespace ops

using namespace ops;

LoopResult loop(const Extent& count, const std::vector<Value>& initial, const LoopBody& body,
                const LoopOptions& options) {
    const Values operands = both(initial, options.sequences);
    require(!operands.empty(), "loop: it needs a carried value or a sequence");
    const Graph graph = operands[0].graph();
    return named("loop", graph, [&] {
        BodyTrace trace(graph);
        Values carried;
        for (const Value& value : initial) carried.push_back(trace.argument(type_of(value)));
        Values elements;
        for (const Value& sequence : options.sequences) {
            require_rank(sequence, 1);
            elements.push_back(trace.argument({sequence.dtype(), part(sequence.shape(), 1, sequence.rank())}));
        }
        const LoopResult step = body(carried, elements);
        trace.stop();
        require(step.carried.size() == initial.size(), "its body carries {} values on, not {}", step.carried.size(),
                initial.size());
        const Values outputs = both(step.carried, step.stacked);
        require(!outputs.empty(), "it has no result");
        if (trace.decides()) return loop_on_host(graph, count, initial, body, options);
        trace.hoist_invariants();
        ir::Node node{.primitive = ir::Loop{count, initial.size(), elements.size(), options.reverse},
                      .regions = {trace.region(outputs)}};
        return divide(emit_all(graph, std::move(node), both(operands, trace.captured())), initial.size());
    });
}

std::vector<Value> if_else(const Value& condition, const Branch& if_true, const Branch& if_false) {
    const Graph graph = condition.graph();
    return named("if_else", graph, [&] {
        const Value holds = as_condition(condition);
        BodyTrace trace(graph);
        const Values first = if_true();
        const Values second = if_false();
        trace.stop();
        ir::If branches;
        for (const Value& value : first) branches.results.push_back(type_of(value));
        require_alike(branches.results, second, "the results of its branches");
        require(!first.empty(), "it has no result");
        for (std::size_t i = 0; i < first.size(); ++i) {
            for (const int axis : all_axes(first[i].rank())) {
                Extent& extent = branches.results[i].shape[axis];
                if (extent != second[i].extent(axis) || trace.is_local(extent)) extent = open_extent(branches);
            }
        }
        // Both regions take everything that either uses.
        trace.region(both(first, second));
        ir::Node node{.primitive = std::move(branches), .regions = {trace.region(first), trace.region(second)}};
        return emit_all(graph, std::move(node), both({holds}, trace.captured()));
    });
}

LoopResult while_loop(const std::vector<Value>& initial,
                      const std::function<Value(const std::vector<Value>&)>& condition,
                      const std::function<LoopResult(const std::vector<Value>&)>& body) {
    require(!initial.empty(), "while_loop: it needs a carried value");
    return named("while_loop", initial[0], [&] {
        return do_while(condition(initial), initial, [&](const Values& carried) {
            LoopResult step = body(carried);
            require(step.carried.size() == initial.size(), "its body carries {} values on, not {}", step.carried.size(),
                    initial.size());
            return WhileStep{condition(step.carried), std::move(step)};
        });
    });
}

Extent to_extent(const Value& number) {
    return named("to_extent", number, [&] { return measure(reshape(number, {}))[0]; });
}

}  // namespace ferrule
