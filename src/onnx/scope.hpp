#pragma once

#include <map>
#include <optional>
#include <string_view>
#include <vector>

#include "ferrule/graph.hpp"
#include "onnx/host_values.hpp"
#include "onnx/model.hpp"
#include "onnx/tensor_proto.hpp"

namespace ferrule::onnx {

/// What all scopes of one import share.
struct Import {
    const ModelProto* model;
    TensorSource* tensors;
    Graph graph{};
    HostValues host{};
};

/// The model's own function that a node calls, or null.
const FunctionProto* find_function(const ModelProto& model, const NodeProto& node);

/// The named values of one ONNX graph or function body, while its nodes are added to the one Ferrule graph.
class Scope {
public:
    /// The model's main graph.
    explicit Scope(Import& import);
    /// A graph in an attribute, which sees the values of `outer`.
    Scope(Scope& outer, const GraphProto& graph);

    Import& import() const { return *import_; }
    std::int64_t opset() const { return opset_; }

    /// Gives a name its value. Nothing marks an optional input of a function that the caller left out.
    void define(std::string_view name, std::optional<Value> value);
    /// Nothing for an operand that is left out. Throws FileError if the name is unknown.
    std::optional<Value> find(std::string_view name);
    /// An attribute as it is or, if it refers to one of the calling node's, that one. Null if the caller has none.
    const Attribute* resolve(const Attribute& attribute) const;

    /// Adds all nodes, and gives the graph's outputs.
    std::vector<Value> run();

private:
    Scope(Scope& caller, const NodeProto& node, const FunctionProto& function);
    void add(const NodeProto& node);

    Import* import_;
    const GraphProto* graph_;
    Scope* outer_ = nullptr;
    std::int64_t opset_;
    int depth_ = 0;
    std::map<std::string_view, std::optional<Value>> values_;
    std::map<std::string_view, const Attribute*> arguments_;
};

}  // namespace ferrule::onnx
