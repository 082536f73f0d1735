#include "graph/copy.hpp"

#include <algorithm>
#include <utility>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "ferrule/cancellation.hpp"
#include "graph/specialize.hpp"

namespace ferrule::ir {
namespace {

using Values = std::vector<ValueId>;

Values from(const Values& values, std::size_t first) {
    return {values.begin() + static_cast<std::ptrdiff_t>(first), values.end()};
}

ValueId element_at(Graph& graph, ValueId sequence, std::int64_t position, const std::string& label) {
    const Extents shape = graph.type(sequence).shape;
    Slice slice{Extents(shape.size(), 0), Shape(shape.size(), 1), shape};
    slice.starts[0] = position;
    slice.shape[0] = 1;
    return graph.add(Reshape{{shape.begin() + 1, shape.end()}}, {graph.add(std::move(slice), {sequence}, label)},
                     label);
}

/// The primitives that a node becomes, at least.
double unrolled_size(const Node& node, const Substitution& names) {
    double size = node.regions.empty() ? 1 : 0;
    for (const Region& region : node.regions) {
        for (const Node& inner : region->nodes()) size += inner.is<Input>() ? 0 : unrolled_size(inner, names);
    }
    const auto* loop = node.as<Loop>();
    return loop != nullptr ? size * static_cast<double>(names(loop->count).number().value_or(1)) : size;
}

}  // namespace

Primitive as_constant_if_fixed(Primitive primitive) {
    const auto* list = std::get_if<ExtentList>(&primitive);
    const std::optional<Shape> numbers = list != nullptr ? fixed_shape(list->values) : std::nullopt;
    return numbers ? Constant{HostArray::copy_of(*numbers, {std::ssize(*numbers)})} : std::move(primitive);
}

Values Copier::copy(const Graph& source, const Values& arguments, const std::string& label) {
    const std::vector<bool> needed = find_needed(source);
    Values copies(source.value_count());
    for (std::size_t i = 0; i < arguments.size(); ++i) copies[source.inputs()[i].value] = arguments[i];

    for (const Node& original : source.nodes()) {
        if (original.is<Input>() || !needed[original.results[0]]) continue;
        require(!original.is<Argument>(), "a value that was made in the body of a loop is used outside it");
        Node node = original;
        if (!label.empty()) node.source = label;
        for (ValueId& operand : node.operands) operand = copies[operand];
        const Values results = add(std::move(node));
        for (std::size_t i = 0; i < results.size(); ++i) copies[original.results[i]] = results[i];
    }
    Values outputs;
    for (const NamedValue& output : source.outputs()) outputs.push_back(copies[output.value]);
    return outputs;
}

Values Copier::add(Node node) {
    if (node.is<Composite>() && options_.inlines) return copy(*node.regions[0], node.operands, node.source);
    if (const auto* loop = node.as<Loop>(); loop != nullptr && options_.unrolls) {
        if (const auto count = names_(loop->count).number()) return unroll(node, *count);
    }
    if (const Decision* decision = node.decision(); decision != nullptr && options_.oracle) {
        if (std::optional<Values> results = settle(node)) {
            if (!node.is<Measure>()) bind_results(*decision, shapes(*results), names_);
            return std::move(*results);
        }
    }
    return keep(std::move(node));
}

Values Copier::keep(Node node) {
    // Each copy of a decision has extents of its own.
    if (Decision* decision = node.decision()) {
        for (std::string& name : decision->names) {
            const std::string old = std::exchange(name, new_name());
            names_.bind(old, name);
        }
    }
    for (Region& region : node.regions) region = copy_region(*region, node.is<Composite>() ? node.source : "");
    const std::string label = node.source;
    try {
        for_each_extent(node.primitive, [&](Extent& extent) { extent = names_(extent); });
        node.primitive = as_constant_if_fixed(std::move(node.primitive));
        return target_->add(std::move(node));
    } catch (const Error&) {
        rethrow_with_context(fmt::format("the input shapes do not fit node '{}'", label));
    }
}

Region Copier::copy_region(const Graph& region, const std::string& label) const {
    auto result = std::make_shared<Graph>();
    Values inputs;
    for (const auto& [name, value] : region.inputs())
        inputs.push_back(result->add_input(name, names_(region.type(value))));
    const Values outputs = Copier(*result, names_, options_).copy(region, inputs, label);
    for (std::size_t i = 0; i < outputs.size(); ++i) result->add_output(region.outputs()[i].name, outputs[i]);
    return result;
}

Values Copier::unroll(const Node& node, std::int64_t count) {
    require(count >= 0, "node '{}' has a negative number of steps", node.source);
    require<Unsupported>(count <= limits::unrolled_steps, "node '{}' has {} steps, but a plan holds at most {}",
                         node.source, count, limits::unrolled_steps);
    require<Unsupported>(unrolled_size(node, names_) <= limits::graph_nodes,
                         "the steps of node '{}' are past the limit of {} primitives", node.source,
                         limits::graph_nodes);
    const Loop& loop = *node.as<Loop>();
    const Graph& body = *node.regions[0];
    Values arguments = node.operands;
    std::vector<Values> elements(body.outputs().size() - loop.carried, Values(count));
    for (std::int64_t step = 0; step < count; ++step) {
        Cancellation::check();
        const std::int64_t position = loop.reverse ? count - 1 - step : step;
        for (std::size_t i = loop.carried; i < loop.carried + loop.sequences; ++i) {
            arguments[i] = element_at(*target_, node.operands[i], position, node.source);
        }
        const Values outputs = copy(body, arguments);
        std::copy_n(outputs.begin(), loop.carried, arguments.begin());
        for (std::size_t i = 0; i < elements.size(); ++i) elements[i][position] = outputs[loop.carried + i];
    }
    arguments.resize(loop.carried);
    for (const Values& list : elements) {
        arguments.push_back(stack(list, names_(body.type(body.outputs()[arguments.size()].value)), node.source));
    }
    return arguments;
}

std::optional<Values> Copier::settle(const Node& node) {
    if (node.is<While>()) return settle_while(node);
    if (node.is<Deferred>()) return settle_deferred(node);
    if (node.is<If>()) {
        const std::optional<bool> first = holds(node.operands[0]);
        return first ? std::optional(copy(*node.regions[*first ? 0 : 1], from(node.operands, 1))) : std::nullopt;
    }
    const std::optional<HostArray> numbers = options_.oracle(*target_, node.operands[0]);
    if (!numbers) return std::nullopt;
    bind_measured(*node.decision(), *numbers, names_);
    return node.operands;
}

/// Only where loops are unrolled anyway, since the number of steps is not known before the last.
std::optional<Values> Copier::settle_while(const Node& node) {
    if (!options_.unrolls) return std::nullopt;
    const While& loop = *node.as<While>();
    const Graph& body = *node.regions[0];
    Values arguments = from(node.operands, 1);
    std::vector<Values> elements(loop.results.size() - loop.carried);
    // Without a step, the elements' open extents are 0.
    for (const std::string& name : loop.names) names_.bind(name, 0);
    ValueId condition = node.operands[0];
    for (std::int64_t step = 0;; ++step) {
        Cancellation::check();
        bind_results(loop, shapes(std::span(arguments).first(loop.carried)), names_);
        const std::optional<bool> goes_on = holds(condition);
        if (!goes_on) fail<Unsupported>("node '{}' cannot be unrolled: its condition is not known", node.source);
        if (!*goes_on) break;
        require<Unsupported>(step < limits::unrolled_steps, "node '{}' has more steps than the {} that a plan holds",
                             node.source, limits::unrolled_steps);
        const Values outputs = copy(body, arguments);
        condition = outputs[0];
        std::copy_n(outputs.begin() + 1, loop.carried, arguments.begin());
        for (std::size_t i = 0; i < elements.size(); ++i) elements[i].push_back(outputs[1 + loop.carried + i]);
    }
    arguments.resize(loop.carried);
    for (const Values& list : elements) {
        Type element = names_(loop.results[arguments.size()]);
        element.shape.erase(element.shape.begin());
        arguments.push_back(stack(list, element, node.source));
    }
    return arguments;
}

std::optional<Values> Copier::settle_deferred(const Node& node) {
    const Deferred& deferred = *node.as<Deferred>();
    const Values others = from(node.operands, deferred.deciding);
    std::vector<Shape> other_shapes;
    for (const ValueId operand : others) {
        std::optional<Shape> shape = fixed_shape(target_->type(operand).shape);
        if (!shape) return std::nullopt;
        other_shapes.push_back(std::move(*shape));
    }
    std::vector<HostArray> values;
    for (const ValueId operand : std::span(node.operands).first(deferred.deciding)) {
        std::optional<HostArray> value = options_.oracle(*target_, operand);
        if (!value) return std::nullopt;
        values.push_back(std::move(*value));
    }
    return Copier(*target_, {}, options_).copy(*(*deferred.build)(values, other_shapes), others);
}

std::optional<bool> Copier::holds(ValueId condition) const {
    const std::optional<HostArray> value = options_.oracle(*target_, condition);
    return value ? std::optional(value->at(0).integer() != 0) : std::nullopt;
}

/// `type` is that of an element, for when there is none.
ValueId Copier::stack(const Values& elements, const Type& type, const std::string& label) {
    const auto with_axis = [](Extents shape, int extent) {
        shape.insert(shape.begin(), extent);
        return Reshape{std::move(shape)};
    };
    if (elements.empty()) {
        const ValueId nothing = target_->add(Constant{HostArray(type.dtype, {0}, std::vector<std::byte>())}, {}, label);
        return target_->add(with_axis(type.shape, 0), {nothing}, label);
    }
    Values rows;
    for (const ValueId element : elements) {
        rows.push_back(target_->add(with_axis(target_->type(element).shape, 1), {element}, label));
    }
    return target_->add(Concat{0}, std::move(rows), label);
}

std::vector<Extents> Copier::shapes(std::span<const ValueId> values) const {
    std::vector<Extents> result;
    for (const ValueId value : values) result.push_back(target_->type(value).shape);
    return result;
}

}  // namespace ferrule::ir
