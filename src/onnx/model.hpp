#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string_view>
#include <vector>

// The parts of onnx.proto that the importer reads. Every view points into the mapped file.

namespace ferrule::onnx {

struct GraphProto;

struct Attribute {
    /// AttributeProto.AttributeType
    enum class Kind : std::uint8_t { other, real, integer, text, tensor, graph, reals, integers, texts };

    std::string_view name;
    Kind kind = Kind::other;
    /// In a function's body: the caller's attribute that this one stands for.
    std::string_view reference;
    /// A single value is a list of one. A tensor is its encoded TensorProto, in `texts`.
    std::vector<float> reals;
    std::vector<std::int64_t> integers;
    std::vector<std::string_view> texts;
    std::shared_ptr<const GraphProto> graph;
};

struct NodeProto {
    std::string_view name;
    /// Empty for ONNX's own operators.
    std::string_view domain;
    std::string_view op_type;
    std::string_view overload;
    /// An empty name stands for an operand or result that is left out.
    std::vector<std::string_view> inputs;
    std::vector<std::string_view> outputs;
    std::vector<Attribute> attributes;
};

struct Dimension {
    std::int64_t number = 0;
    std::string_view name;
};

struct ValueInfo {
    std::string_view name;
    /// False for a sequence, map, optional or sparse tensor.
    bool is_tensor = true;
    /// 0 if it is not stated.
    std::int64_t element_type = 0;
    std::optional<std::vector<Dimension>> shape;
};

struct GraphProto {
    /// Each comes after those whose results it uses, whatever their order in the file.
    std::vector<NodeProto> nodes;
    /// Encoded TensorProtos by name.
    std::map<std::string_view, std::string_view> initializers;
    bool has_sparse_initializers = false;
    std::vector<ValueInfo> inputs;
    std::vector<ValueInfo> outputs;
};

struct FunctionName {
    std::string_view name;
    std::string_view domain;
    std::string_view overload;

    auto operator<=>(const FunctionName&) const = default;
};

struct FunctionProto {
    /// The version of ONNX's own operators, or 0 if it is not stated.
    std::int64_t opset = 0;
    std::vector<Attribute> defaults;
    GraphProto body;
};

struct ModelProto {
    /// The version of ONNX's own operators, or 0 if it is not stated.
    std::int64_t opset = 0;
    GraphProto graph;
    std::map<FunctionName, FunctionProto> functions;
};

/// Throws FileError if the bytes are not a whole model.
ModelProto parse_model(std::span<const std::byte> file);

/// A node's inputs, and what its nested graphs take from the graphs around them.
std::set<std::string_view> names_used(const NodeProto& node);

/// Puts the nodes in an order in which they can run. Throws FileError if they form a cycle.
void sort_nodes(GraphProto& graph);

}  // namespace ferrule::onnx
