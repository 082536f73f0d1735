#include "onnx/model.hpp"

#include "base/limits.hpp"
#include "onnx/wire.hpp"

// The case labels are the field numbers of onnx.proto.

namespace ferrule::onnx {
namespace {

using Message = std::string_view;

GraphProto parse_graph(Message message, int depth);

/// Calls `read(bytes)` for each field with one number.
template <class Read>
void for_each_part(Message message, std::uint32_t number, Read read) {
    for_each_field(message, [&](Field field) { field.number() == number ? read(field.bytes()) : field.skip(); });
}

std::string_view plain_domain(std::string_view domain) {
    return domain == "ai.onnx" ? std::string_view() : domain;
}

Attribute parse_attribute(Message message, int depth) {
    using enum Attribute::Kind;
    Attribute attribute;
    std::int64_t kind = 0;
    for_each_field(message, [&](Field field) {
        switch (field.number()) {
        case 1: attribute.name = field.bytes(); break;
        case 2:
        case 7: field.append_to(attribute.reals); break;
        case 3:
        case 8: field.append_to(attribute.integers); break;
        case 4:
        case 5:
        case 9: attribute.texts.push_back(field.bytes()); break;
        case 6: attribute.graph = std::make_shared<GraphProto>(parse_graph(field.bytes(), depth + 1)); break;
        case 20: kind = field.integer(); break;
        case 21: attribute.reference = field.bytes(); break;
        default: field.skip();
        }
    });
    if (kind > 0 && kind <= static_cast<int>(texts)) attribute.kind = static_cast<Attribute::Kind>(kind);
    // Writers of proto3 leave out a single value that is 0 or empty.
    if (attribute.kind == real) attribute.reals.resize(1);
    if (attribute.kind == integer) attribute.integers.resize(1);
    if (attribute.kind == text || attribute.kind == tensor) attribute.texts.resize(1);
    if (attribute.kind == graph && !attribute.graph) attribute.graph = std::make_shared<GraphProto>();
    return attribute;
}

void add_node(GraphProto& graph, Message message, int depth) {
    require<Unsupported>(std::ssize(graph.nodes) < limits::model_nodes, "it is past the limit of {} nodes",
                         limits::model_nodes);
    NodeProto& node = graph.nodes.emplace_back();
    for_each_field(message, [&](Field field) {
        switch (field.number()) {
        case 1: node.inputs.push_back(field.bytes()); break;
        case 2: node.outputs.push_back(field.bytes()); break;
        case 3: node.name = field.bytes(); break;
        case 4: node.op_type = field.bytes(); break;
        case 5: node.attributes.push_back(parse_attribute(field.bytes(), depth)); break;
        case 7: node.domain = plain_domain(field.bytes()); break;
        case 8: node.overload = field.bytes(); break;
        default: field.skip();
        }
    });
}

std::vector<Dimension> parse_shape(Message message) {
    std::vector<Dimension> shape;
    for_each_part(message, 1, [&](Message part) {
        Dimension& dimension = shape.emplace_back();
        for_each_field(part, [&](Field field) {
            switch (field.number()) {
            case 1: dimension.number = field.integer(); break;
            case 2: dimension.name = field.bytes(); break;
            default: field.skip();
            }
        });
    });
    return shape;
}

void parse_type(Message message, ValueInfo& info) {
    info.is_tensor = message.empty();
    for_each_part(message, 1, [&](Message tensor_type) {
        info.is_tensor = true;
        for_each_field(tensor_type, [&](Field field) {
            switch (field.number()) {
            case 1: info.element_type = field.integer(); break;
            case 2: info.shape = parse_shape(field.bytes()); break;
            default: field.skip();
            }
        });
    });
}

ValueInfo parse_value_info(Message message) {
    ValueInfo info;
    for_each_field(message, [&](Field field) {
        switch (field.number()) {
        case 1: info.name = field.bytes(); break;
        case 2: parse_type(field.bytes(), info); break;
        default: field.skip();
        }
    });
    return info;
}

void add_initializer(GraphProto& graph, Message tensor) {
    std::string_view name;
    for_each_part(tensor, 8, [&](std::string_view text) { name = text; });
    require<FileError>(graph.initializers.emplace(name, tensor).second, "two initialisers are named '{}'", name);
}

GraphProto parse_graph(Message message, int depth) {
    require<FileError>(depth < limits::nesting, "its graphs are nested too deeply");
    GraphProto graph;
    for_each_field(message, [&](Field field) {
        switch (field.number()) {
        case 1: add_node(graph, field.bytes(), depth); break;
        case 5: add_initializer(graph, field.bytes()); break;
        case 11: graph.inputs.push_back(parse_value_info(field.bytes())); break;
        case 12: graph.outputs.push_back(parse_value_info(field.bytes())); break;
        case 15: graph.has_sparse_initializers = true; [[fallthrough]];
        default: field.skip();
        }
    });
    sort_nodes(graph);
    return graph;
}

void parse_opset(Message message, std::int64_t& opset) {
    std::string_view domain;
    std::int64_t version = 0;
    for_each_field(message, [&](Field field) {
        switch (field.number()) {
        case 1: domain = plain_domain(field.bytes()); break;
        case 2: version = field.integer(); break;
        default: field.skip();
        }
    });
    if (domain.empty()) opset = version;
}

void add_function(ModelProto& model, Message message) {
    FunctionName name;
    FunctionProto function;
    for_each_field(message, [&](Field field) {
        switch (field.number()) {
        case 1: name.name = field.bytes(); break;
        case 4: function.body.inputs.emplace_back().name = field.bytes(); break;
        case 5: function.body.outputs.emplace_back().name = field.bytes(); break;
        case 7: add_node(function.body, field.bytes(), 0); break;
        case 9: parse_opset(field.bytes(), function.opset); break;
        case 10: name.domain = plain_domain(field.bytes()); break;
        case 11: function.defaults.push_back(parse_attribute(field.bytes(), 0)); break;
        case 13: name.overload = field.bytes(); break;
        default: field.skip();
        }
    });
    sort_nodes(function.body);
    model.functions.emplace(name, std::move(function));
}

}  // namespace

ModelProto parse_model(std::span<const std::byte> file) {
    ModelProto model;
    bool has_graph = false;
    bool has_opsets = false;
    for_each_field(whole_message(file), [&](Field field) {
        has_graph |= field.number() == 7;
        has_opsets |= field.number() == 8;
        switch (field.number()) {
        case 7: model.graph = parse_graph(field.bytes(), 0); break;
        case 8: parse_opset(field.bytes(), model.opset); break;
        case 25: add_function(model, field.bytes()); break;
        default: field.skip();
        }
    });
    require<FileError>(has_graph, "it holds no graph: it is cut off, or is not an ONNX model");
    require<FileError>(has_opsets, "it names no operator set: it is cut off, or is not an ONNX model");
    require<FileError>(!model.graph.outputs.empty(), "its graph has no outputs");
    return model;
}

}  // namespace ferrule::onnx
