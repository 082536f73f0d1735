#include "onnx/call.hpp"

#include <utility>

#include "onnx/scope.hpp"

namespace ferrule::onnx {

using Kind = Attribute::Kind;

int to_axis(std::int64_t number) {
    require(std::in_range<std::int16_t>(number), "axis {} is out of range", number);
    return static_cast<int>(number);
}

Axes to_axes(const Shape& numbers) {
    Axes axes;
    for (const std::int64_t number : numbers) axes.push_back(to_axis(number));
    return axes;
}

Call::Call(Scope& scope, const NodeProto& node) : scope_(&scope), node_(&node) {
    for (const Attribute& attribute : node.attributes) {
        const Attribute* given = scope.resolve(attribute);
        if (given == nullptr) continue;
        require(attributes_.emplace(attribute.name, given).second, "it has two attributes '{}'", attribute.name);
        // ONNX leaves names that start with two underscores to tools.
        if (!attribute.name.starts_with("__")) unread_attributes_.insert(attribute.name);
    }
}

std::int64_t Call::opset() const {
    return scope_->opset();
}

Graph Call::graph() const {
    return scope_->import().graph;
}

HostValues& Call::host() const {
    return scope_->import().host;
}

Item Call::item(std::size_t index) {
    read_inputs_.insert(index);
    if (const auto replaced = replaced_inputs_.find(index); replaced != replaced_inputs_.end()) return replaced->second;
    return index < node_->inputs.size() ? scope_->find(node_->inputs[index]) : Item();
}

std::optional<Value> Call::optional(std::size_t index) {
    const Item found = item(index);
    require(!std::holds_alternative<Sequence>(found), "its input number {} is a sequence, not a tensor", index + 1);
    const Value* value = std::get_if<Value>(&found);
    return value != nullptr ? std::optional(*value) : std::nullopt;
}

Value Call::operator[](std::size_t index) {
    const std::optional<Value> value = optional(index);
    if (!value) fail("its input number {} is missing", index + 1);
    return *value;
}

std::vector<Value> Call::inputs(std::size_t first) {
    std::vector<Value> values{(*this)[first]};
    for (std::size_t i = first + 1; i < node_->inputs.size(); ++i) values.push_back((*this)[i]);
    return values;
}

void Call::wait_for(std::size_t index) {
    throw Undecided(fmt::format("input '{}' is known only when the model runs", node_->inputs[index]),
                    {(*this)[index]});
}

HostArray Call::elements(const Value& value, std::string_view role) {
    if (std::optional<HostArray> array = host().array(value)) return std::move(*array);
    throw Undecided(fmt::format("{} is known only when the model runs", role), {value});
}

std::optional<HostArray> Call::known(std::size_t index) {
    return host().array((*this)[index]);
}

HostArray Call::array(std::size_t index) {
    const std::optional<HostArray> elements = known(index);
    if (!elements) wait_for(index);
    return *elements;
}

Literal Call::scalar(std::size_t index) {
    const HostArray elements = array(index);
    require(elements.size() == 1, "its input '{}' must have one element", node_->inputs[index]);
    return elements.at(0);
}

Shape Call::numbers(std::size_t index) {
    if (!known(index)) wait_for(index);
    return ir::fixed_shape(extents(index)).value();
}

Extents Call::extents(std::size_t index) {
    const Value value = (*this)[index];
    require(!is_float(value.dtype()), "its input '{}' must hold integers", node_->inputs[index]);
    const std::optional<Extents> elements = host().measure(value);
    if (!elements) wait_for(index);
    return *elements;
}

Extent Call::extent(std::size_t index) {
    const Extents elements = extents(index);
    require(elements.size() == 1, "its input '{}' must have one element", node_->inputs[index]);
    return elements[0];
}

Value Call::shape_of(const Value& x) {
    return host().shape_of(x);
}

const Attribute* Call::find(std::string_view name, Kind kind, bool required) {
    unread_attributes_.erase(name);
    const auto found = attributes_.find(name);
    if (found == attributes_.end()) {
        if (required) fail("its attribute '{}' is missing", name);
        return nullptr;
    }
    require(found->second->kind == kind, "its attribute '{}' has the wrong type", name);
    return found->second;
}

std::int64_t Call::integer(std::string_view name, std::optional<std::int64_t> otherwise) {
    const Attribute* attribute = find(name, Kind::integer, !otherwise);
    return attribute != nullptr ? attribute->integers[0] : otherwise.value_or(0);
}

int Call::axis(std::string_view name, std::optional<int> otherwise) {
    return to_axis(integer(name, otherwise));
}

double Call::real(std::string_view name, std::optional<double> otherwise) {
    const Attribute* attribute = find(name, Kind::real, !otherwise);
    return attribute != nullptr ? attribute->reals[0] : otherwise.value_or(0);
}

std::string_view Call::text(std::string_view name, std::optional<std::string_view> otherwise) {
    const Attribute* attribute = find(name, Kind::text, !otherwise);
    return attribute != nullptr ? attribute->texts[0] : otherwise.value_or("");
}

Shape Call::integers(std::string_view name, std::optional<Shape> otherwise) {
    const Attribute* attribute = find(name, Kind::integers, !otherwise);
    return attribute != nullptr ? attribute->integers : std::move(otherwise).value_or(Shape());
}

std::vector<float> Call::reals(std::string_view name) {
    const Attribute* attribute = find(name, Kind::reals, false);
    return attribute != nullptr ? attribute->reals : std::vector<float>();
}

std::vector<std::string_view> Call::texts(std::string_view name) {
    const Attribute* attribute = find(name, Kind::texts, false);
    return attribute != nullptr ? attribute->texts : std::vector<std::string_view>();
}

HostArray Call::tensor(std::string_view name) {
    return scope_->import().model->decode(find(name, Kind::tensor, true)->texts[0]);
}

DType Call::dtype(std::string_view name, std::optional<DType> otherwise) {
    return otherwise && integer(name, 0) == 0 ? *otherwise : element_type(integer(name));
}

Items Call::run(std::string_view name, const Items& arguments) {
    const GraphProto& body = *find(name, Kind::graph, true)->graph;
    require(body.inputs.size() == arguments.size(), "its {} takes {} inputs, but gets {}", name, body.inputs.size(),
            arguments.size());
    Scope inner(*scope_, body);
    for (std::size_t i = 0; i < arguments.size(); ++i) inner.define(body.inputs[i].name, arguments[i]);
    return inner.run();
}

std::optional<Extents> Call::list(std::string_view name, std::size_t index, std::int64_t version) {
    if (opset() >= version) return has(index) ? std::optional(extents(index)) : std::nullopt;
    return has(name) ? std::optional(ir::to_extents(integers(name))) : std::nullopt;
}

std::optional<Axes> Call::axes(std::string_view name, std::size_t index, std::int64_t version) {
    if (opset() >= version) return has(index) ? std::optional(to_axes(numbers(index))) : std::nullopt;
    return has(name) ? std::optional(to_axes(integers(name))) : std::nullopt;
}

Items Call::finish() {
    if (!unread_attributes_.empty()) {
        fail<Unsupported>("its attribute '{}' is not supported in opset {}", *unread_attributes_.begin(), opset());
    }
    for (std::size_t i = 0; i < node_->inputs.size(); ++i) {
        require<Unsupported>(read_inputs_.contains(i) || !has(i), "its input '{}' is not supported in opset {}",
                             node_->inputs[i], opset());
    }
    return std::move(results_);
}

}  // namespace ferrule::onnx
