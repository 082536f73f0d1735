#include "onnx/graph_writer.hpp"

#include <algorithm>
#include <ranges>

#include <protozero/pbf_writer.hpp>

#include "base/error.hpp"
#include "base/overloaded.hpp"
#include "graph/extent_tape.hpp"
#include "onnx/tensor_proto.hpp"

// The numbers of the fields are those of onnx.proto.

namespace ferrule::onnx {
namespace {

using protozero::pbf_writer;

/// Small constants are compared by content.
constexpr std::int64_t max_shared_constant = 64;

std::string encode(const WrittenAttribute& attribute) {
    std::string message;
    pbf_writer writer(message);
    writer.add_string(1, attribute.name);
    const int type = std::visit(Overloaded{
                                    [&](float real) { return writer.add_float(2, real), 1; },
                                    [&](std::int64_t integer) { return writer.add_int64(3, integer), 2; },
                                    [&](const std::string& text) { return writer.add_string(4, text), 3; },
                                    [&](const WrittenGraph& graph) { return writer.add_message(6, graph.message), 5; },
                                    [&](const Shape& integers) {
                                        for (const std::int64_t integer : integers) writer.add_int64(8, integer);
                                        return 7;
                                    },
                                },
                                attribute.value);
    writer.add_enum(20, type);
    return message;
}

std::string encode_node(std::string_view op_type, const Names& inputs, const Attributes& attributes) {
    std::string message;
    pbf_writer writer(message);
    for (const Name& input : inputs) writer.add_string(1, input);
    writer.add_string(4, std::string(op_type));
    for (const WrittenAttribute& attribute : attributes) writer.add_message(5, encode(attribute));
    return message;
}

std::string wrapped(std::uint32_t field, const std::string& contents) {
    std::string message;
    pbf_writer(message).add_message(field, contents);
    return message;
}

std::string encode(const TypedName& value) {
    std::string shape;
    for (const Extent& extent : value.type.shape) {
        std::string dimension;
        if (const auto number = extent.number()) pbf_writer(dimension).add_int64(1, *number);
        if (const auto name = extent.name()) pbf_writer(dimension).add_string(2, *name);
        shape += wrapped(1, dimension);
    }
    std::string tensor;
    pbf_writer(tensor).add_int64(1, type_code(value.type.dtype));
    return wrapped(1, value.name) + wrapped(2, wrapped(1, tensor + wrapped(2, shape)));
}

std::string encode(const HostArray& array, const Name& name) {
    const std::vector<std::byte> bytes = encode_tensor_proto(array, name);
    return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace

GraphWriter::GraphWriter(std::set<Name> reserved) : taken_(std::make_shared<std::set<Name>>(std::move(reserved))) {}

GraphWriter GraphWriter::nested() const {
    GraphWriter inner({});
    inner.taken_ = taken_;
    inner.extents_ = extents_;
    return inner;
}

Name GraphWriter::fresh_name(std::string_view stem) {
    for (std::size_t number = taken_->size();; ++number) {
        Name name = fmt::format("{}_{}", stem, number);
        if (taken_->insert(name).second) return name;
    }
}

void GraphWriter::add_input(const TypedName& input) {
    inputs_.push_back(input);
    learn_extents(input);
}

void GraphWriter::learn_extents(const TypedName& value) {
    for (std::size_t axis = 0; axis < value.type.shape.size(); ++axis) {
        const std::optional<std::string> name = value.type.shape[axis].name();
        if (name && !extents_.contains(*name)) bind(*name, node("Gather", {node("Shape", {value.name}), extent(axis)}));
    }
}

void GraphWriter::add_initializer(const Name& name, const HostArray& array) {
    entries_.push_back({{}, {name}, [=](std::string& graph) { graph += wrapped(5, encode(array, name)); }});
}

void GraphWriter::add_node(std::string_view op_type, const Names& inputs, const Attributes& attributes,
                           const Names& outputs) {
    std::string message = encode_node(op_type, inputs, attributes);
    for (const Name& output : outputs) message += wrapped(2, output);
    Names reads = inputs;
    for (const WrittenAttribute& attribute : attributes) {
        if (const auto* graph = std::get_if<WrittenGraph>(&attribute.value))
            reads.insert(reads.end(), graph->captures.begin(), graph->captures.end());
    }
    entries_.push_back({reads, outputs, [message](std::string& graph) { graph += wrapped(1, message); }});
}

Names GraphWriter::node(std::string_view op_type, const Names& inputs, const Attributes& attributes,
                        std::size_t outputs) {
    const auto [entry, is_new] = by_content_.try_emplace(encode_node(op_type, inputs, attributes));
    if (is_new) {
        for (std::size_t i = 0; i < outputs; ++i) entry->second.push_back(fresh_name(op_type));
        add_node(op_type, inputs, attributes, entry->second);
    }
    return entry->second;
}

Name GraphWriter::node(std::string_view op_type, const Names& inputs, const Attributes& attributes) {
    return node(op_type, inputs, attributes, 1)[0];
}

Name GraphWriter::cast(const Name& x, DType dtype) {
    return node("Cast", {x}, {{"to", type_code(dtype)}});
}

Name GraphWriter::constant(const HostArray& array) {
    Names unshared;
    Names& names =
        array.size() <= max_shared_constant ? by_content_[wrapped(5, encode(array, "")) + "constant"] : unshared;
    if (names.empty()) add_initializer(names.emplace_back(fresh_name("constant")), array);
    return names[0];
}

Name GraphWriter::number(double value, DType dtype) {
    return constant(HostArray(Literal::of(dtype, value)));
}

Name GraphWriter::extent(const Extent& extent) {
    if (const auto known = extent.number()) return constant(HostArray(Literal::of(i64, *known)));
    const auto keys = extents_ | std::views::keys;
    ir::ExtentTape tape({keys.begin(), keys.end()});
    const ir::Register result = tape.add(extent);
    Names registers;
    for (const auto& [kind, left, right] : tape.operations()) {
        using enum ir::ExtentTape::Kind;
        if (kind == name || kind == number) {
            registers.push_back(kind == name ? extents_.at(tape.names()[registers.size()]) : this->extent(left));
            continue;
        }
        const Name a = registers[left];
        const Name b = registers[right];
        if (kind == quotient) {
            // ONNX's division rounds toward zero, but its remainder has the divisor's sign.
            registers.push_back(node("Div", {node("Sub", {a, node("Mod", {a, b})}), b}));
        } else if (kind == broadcast) {
            registers.push_back(node("Where", {node("Equal", {a, this->extent(1)}), b, a}));
        } else {
            static const std::map<ir::ExtentTape::Kind, const char*> types{
                {add, "Add"}, {multiply, "Mul"}, {min, "Min"}, {max, "Max"}};
            registers.push_back(node(types.at(kind), {a, b}));
        }
    }
    return registers[result];
}

Name GraphWriter::list(const Extents& extents) {
    if (const auto numbers = ir::fixed_shape(extents))
        return constant(HostArray::copy_of(*numbers, {std::ssize(extents)}));
    Names parts;
    for (const Extent& item : extents)
        parts.push_back(item.number() ? list(Extents{item}) : node("Unsqueeze", {extent(item), list(Axes{0})}));
    return node("Concat", parts, {{"axis", std::int64_t{0}}});
}

WrittenGraph GraphWriter::finish(const Names& values, const std::vector<TypedName>& outputs) && {
    std::set<Name> needed;
    for (std::size_t i = 0; i < outputs.size(); ++i) {
        if (values[i] != outputs[i].name) add_node("Identity", {values[i]}, {}, {outputs[i].name});
        needed.insert(outputs[i].name);
    }
    std::vector<const Entry*> kept;
    for (const Entry& entry : entries_ | std::views::reverse) {
        if (std::ranges::none_of(entry.outputs, [&](const Name& name) { return needed.contains(name); })) continue;
        for (const Name& output : entry.outputs) needed.erase(output);
        needed.insert(entry.inputs.begin(), entry.inputs.end());
        kept.push_back(&entry);
    }
    std::string message = wrapped(2, fresh_name("graph"));
    for (const Entry* entry : kept | std::views::reverse) entry->append(message);
    for (const TypedName& input : inputs_) {
        message += wrapped(11, encode(input));
        needed.erase(input.name);
    }
    for (const TypedName& output : outputs) message += wrapped(12, encode(output));
    return {std::move(message), {needed.begin(), needed.end()}};
}

}  // namespace ferrule::onnx
