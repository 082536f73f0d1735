#include "onnx/defer.hpp"

#include <algorithm>
#include <set>

#include "ferrule/ops/movement.hpp"
#include "ferrule/ops/random.hpp"
#include "graph/names.hpp"
#include "ops/random_state.hpp"
#include "ops/regions.hpp"

namespace ferrule::onnx {
namespace {

using detail::GraphAccess;
using Ids = std::set<ir::ValueId>;

/// The host reads deciding values in every call, and keeps them as the key of what was built from them.
constexpr std::int64_t most_deciding_elements = 4096;

/// Goes back from `values`, but not beyond `ends`. Gives the ends, and the arguments of loops, that it reached.
Ids find_sources(const std::vector<Value>& values, const Ids& ends) {
    Ids found;
    Ids seen;
    for (const Value& value : values) {
        const ir::Graph& graph = GraphAccess::state(value)->graph;
        for (std::vector pending{GraphAccess::id(value)}; !pending.empty();) {
            const ir::ValueId id = pending.back();
            pending.pop_back();
            if (!seen.insert(id).second) continue;
            const ir::Node& node = graph.producer(id);
            if (ends.contains(id) || node.is<ir::Argument>()) {
                found.insert(id);
            } else {
                pending.insert(pending.end(), node.operands.begin(), node.operands.end());
            }
        }
    }
    return found;
}

/// What the rest of the graph takes from the part before it, without any value of that part's graph.
struct Remainder {
    struct Name {
        std::string_view name;
        bool is_sequence = false;
        std::vector<ir::ValueId> elements{};
    };

    std::shared_ptr<Model> model;
    std::size_t first = 0;
    std::vector<Name> names{};
    std::map<ir::ValueId, HostArray> constants{};
    std::vector<ir::ValueId> deciding{};
    std::vector<std::pair<ir::ValueId, DType>> others{};
    /// The last operand is a key for random numbers.
    bool draws = false;

    ir::Region operator()(std::span<const HostArray> values, std::span<const Shape> shapes) const {
        Import import{.model = model};
        std::map<ir::ValueId, Value> given;
        for (const auto& [id, array] : constants) given.emplace(id, ops::constant(import.graph, array));
        for (std::size_t i = 0; i < deciding.size(); ++i)
            given.emplace(deciding[i], ops::constant(import.graph, values[i]));
        for (std::size_t i = 0; i < others.size(); ++i) {
            given.emplace(others[i].first,
                          import.graph.input(std::to_string(i), others[i].second, ir::to_extents(shapes[i])));
        }
        if (draws) {
            // The graph around this one advances the state.
            import.graph.input(std::string(ops::random_state_name), u64, {2});
            declare_state(*GraphAccess::state(import.graph), others.size(),
                          HostArray::copy_of(std::vector<std::uint64_t>(2), {2}));
        }
        Scope scope(import);
        for (const auto& [name, is_sequence, elements] : names) {
            Sequence sequence;
            for (const ir::ValueId id : elements) sequence.push_back(given.at(id));
            if (is_sequence) {
                scope.define(name, sequence);
            } else {
                scope.define(name, sequence.empty() ? Item() : sequence[0]);
            }
        }
        add_outputs(import, scope.run(first));
        const auto& state = GraphAccess::state(import.graph);
        return {state, &state->graph};
    }
};

/// Lists the names that the nodes from `first` on, and the outputs, take from the scope.
void list_names(const Scope& scope, Remainder& rest) {
    const GraphProto& graph = rest.model->proto.graph;
    std::set<std::string_view> used;
    for (const NodeProto& node : std::span(graph.nodes).subspan(rest.first)) used.merge(names_used(node));
    for (const ValueInfo& output : graph.outputs) used.insert(output.name);
    for (const auto& [name, item] : scope.defined()) {
        if (!used.contains(name) || graph.initializers.contains(name)) continue;
        Remainder::Name& entry = rest.names.emplace_back(Remainder::Name{name, std::holds_alternative<Sequence>(item)});
        if (const auto* value = std::get_if<Value>(&item)) entry.elements.push_back(GraphAccess::id(*value));
        if (const auto* sequence = std::get_if<Sequence>(&item)) {
            for (const Value& value : *sequence) entry.elements.push_back(GraphAccess::id(value));
        }
    }
}

bool may_draw(std::span<const NodeProto> nodes) {
    return std::ranges::any_of(nodes, [](const NodeProto& node) {
        const auto in_graph = [](const Attribute& attribute) {
            return attribute.graph && may_draw(attribute.graph->nodes);
        };
        return node.op_type.starts_with("Random") || node.op_type == "Bernoulli" || node.op_type == "Multinomial" ||
               (node.op_type == "Dropout" && node.inputs.size() > 2) || std::ranges::any_of(node.attributes, in_graph);
    });
}

/// True if the nodes from `first` on, or any of the model's functions, may draw random numbers.
bool may_draw(const ModelProto& model, std::size_t first) {
    return may_draw(std::span(model.graph.nodes).subspan(first)) ||
           std::ranges::any_of(model.functions, [](const auto& entry) { return may_draw(entry.second.body.nodes); });
}

/// Only the model can say what the deferred part will give.
ir::Deferred declare_results(const GraphProto& graph, const Undecided& cause) {
    ir::Deferred deferred;
    for (const ValueInfo& output : graph.outputs) {
        if (!output.is_tensor || output.element_type == 0 || !output.shape) {
            fail<Unsupported>("{}; for that, the model must state the element type and rank of output '{}'",
                              cause.what(), output.name);
        }
        ir::Type& type = deferred.results.emplace_back(element_type(output.element_type));
        for (const Dimension& dimension : *output.shape) {
            type.shape.push_back(dimension.number > 0 ? Extent(dimension.number)
                                                      : deferred.names.emplace_back(ir::new_name()));
        }
    }
    return deferred;
}

}  // namespace

Items defer_rest(Scope& scope, std::size_t first, const Undecided& cause, const std::vector<Value>& measured) {
    Import& import = scope.import();
    const auto value_of = [&](ir::ValueId id) { return GraphAccess::value(GraphAccess::state(import.graph), id); };
    Remainder rest{.model = import.model, .first = first};
    list_names(scope, rest);
    Ids live;
    for (const Remainder::Name& name : rest.names) live.insert(name.elements.begin(), name.elements.end());

    std::vector<Value> needed = cause.needed();
    if (needed.empty()) needed = measured;
    const Ids sources = find_sources(needed, live);
    bool gains = false;
    for (const ir::ValueId id : live) {
        const Value value = value_of(id);
        const std::optional<Shape> shape = ir::fixed_shape(value.shape());
        if (const std::optional<HostArray> array = import.host.array(value)) {
            rest.constants.emplace(id, *array);
        } else if (import.host.is_symbolic(value) ||
                   (sources.contains(id) && shape && element_count(*shape) <= most_deciding_elements)) {
            rest.deciding.push_back(id);
            gains = true;
        } else {
            rest.others.emplace_back(id, value.dtype());
            gains |= !shape;
        }
    }
    require<Unsupported>(gains && std::ranges::includes(live, sources), "{}, which is not supported here",
                         cause.what());

    std::vector<Value> operands;
    for (const ir::ValueId id : rest.deciding) operands.push_back(value_of(id));
    for (const auto& other : rest.others) operands.push_back(value_of(other.first));
    rest.draws = may_draw(import.model->proto, first);
    if (rest.draws) {
        const RandomKey key = next_random_key(import.graph);
        operands.push_back(stack({key.seed, key.offset}, 0));
    }
    ir::Deferred deferred = declare_results(import.model->proto.graph, cause);
    deferred.deciding = rest.deciding.size();
    deferred.build = std::make_shared<const ir::Deferred::Build>(std::move(rest));
    const std::vector<Value> results = ops::emit_all(import.graph, {.primitive = std::move(deferred)}, operands);
    return {results.begin(), results.end()};
}

bool varies_by_step(const Value& value) {
    return !find_sources({value}, {}).empty();
}

}  // namespace ferrule::onnx
