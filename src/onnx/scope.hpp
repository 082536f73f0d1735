#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string_view>
#include <vector>

#include "ferrule/graph.hpp"
#include "onnx/host_values.hpp"
#include "onnx/item.hpp"
#include "onnx/model.hpp"
#include "onnx/tensor_proto.hpp"

namespace ferrule::onnx {

/// A mapped file and its parsed contents. A graph with deferred nodes keeps it, and imports from it again.
class Model {
public:
    explicit Model(TensorSource tensors) : proto(parse_model(tensors.bytes())), tensors_(std::move(tensors)) {}

    /// A tensor in the file. Every import gets the same array, so that plans share their packed weights.
    HostArray decode(std::string_view message);

    ModelProto proto;

private:
    std::mutex decoding_;
    TensorSource tensors_;
    std::map<const char*, HostArray> decoded_;
};

class Call;

/// What all scopes of one import share.
struct Import {
    std::shared_ptr<Model> model;
    Graph graph{};
    HostValues host{};
    /// If there is one, it is offered each node of the main graph, and says whether it has imported it.
    std::function<bool(const NodeProto&, Call&)> intercept{};
    /// If set, it sees each of those nodes again once its outputs are in the scope, and may throw.
    std::function<void(const NodeProto&, Scope&)> check{};
};

/// The model's own function that a node calls, or null.
const FunctionProto* find_function(const ModelProto& model, const NodeProto& node);

/// What `load_onnx` gives and throws.
Graph load(const TensorSource& tensors);

/// Makes the results of the main graph the outputs of the import's graph, and checks them against the model's word.
void add_outputs(Import& import, const Items& results);

/// The named values of one ONNX graph or function body, while its nodes are added to the one Ferrule graph.
class Scope {
public:
    /// The model's main graph.
    explicit Scope(Import& import);
    /// A graph in an attribute, which sees the values of `outer`.
    Scope(Scope& outer, const GraphProto& graph);

    Import& import() const { return *import_; }
    std::int64_t opset() const { return opset_; }

    void define(std::string_view name, Item item);
    const std::map<std::string_view, Item>& defined() const { return items_; }
    /// Nothing for an operand that is left out. Throws FileError if the name is unknown.
    Item find(std::string_view name);
    /// An attribute as it is or, if it refers to one of the calling node's, that one. Null if the caller has none.
    const Attribute* resolve(const Attribute& attribute) const;

    /// Adds the nodes from `first` on, and gives the graph's outputs. Any but the main graph may throw `Undecided`.
    Items run(std::size_t first = 0);

private:
    Scope(Scope& caller, const NodeProto& node, const FunctionProto& function);
    void add(const NodeProto& node);
    Items results_of(const NodeProto& node);

    Import* import_;
    const GraphProto* graph_;
    Scope* outer_ = nullptr;
    std::int64_t opset_;
    int depth_ = 0;
    std::map<std::string_view, Item> items_;
    std::map<std::string_view, const Attribute*> arguments_;
};

}  // namespace ferrule::onnx
