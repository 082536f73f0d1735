#include "onnx/scope.hpp"

#include "onnx/call.hpp"
#include "onnx/table.hpp"
#include "ops/lowering.hpp"

namespace ferrule::onnx {
namespace {

/// Nodes need no names, but their results do.
std::string_view label(const NodeProto& node) {
    return node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
}

}  // namespace

const FunctionProto* find_function(const ModelProto& model, const NodeProto& node) {
    for (const FunctionProto& function : model.functions) {
        if (function.name == node.op_type && function.domain == node.domain && function.overload == node.overload) {
            return &function;
        }
    }
    return nullptr;
}

Scope::Scope(Import& import) : import_(&import), graph_(&import.model->graph), opset_(import.model->opset) {}

Scope::Scope(Scope& outer, const GraphProto& graph)
    : import_(outer.import_),
      graph_(&graph),
      outer_(&outer),
      opset_(outer.opset_),
      depth_(outer.depth_ + 1),
      arguments_(outer.arguments_) {}

Scope::Scope(Scope& caller, const NodeProto& node, const FunctionProto& function)
    : import_(caller.import_),
      graph_(&function.body),
      opset_(function.opset != 0 ? function.opset : caller.opset_),
      depth_(caller.depth_ + 1) {
    require(node.inputs.size() <= graph_->inputs.size(), "the function takes only {} inputs", graph_->inputs.size());
    for (std::size_t i = 0; i < graph_->inputs.size(); ++i) {
        define(graph_->inputs[i].name, i < node.inputs.size() ? caller.find(node.inputs[i]) : std::nullopt);
    }
    for (const Attribute& attribute : function.defaults) arguments_[attribute.name] = &attribute;
    for (const Attribute& attribute : node.attributes) {
        if (const Attribute* given = caller.resolve(attribute)) arguments_[attribute.name] = given;
    }
}

void Scope::define(std::string_view name, std::optional<Value> value) {
    require<FileError>(values_.emplace(name, std::move(value)).second, "'{}' is defined twice", name);
}

std::optional<Value> Scope::find(std::string_view name) {
    if (name.empty()) return std::nullopt;
    if (const auto found = values_.find(name); found != values_.end()) return found->second;
    if (const auto found = graph_->initializers.find(name); found != graph_->initializers.end()) {
        try {
            return values_[name] = ops::constant(import_->graph, import_->tensors->decode(found->second));
        } catch (const Error&) {
            rethrow_with_context(fmt::format("initialiser '{}'", name));
        }
    }
    if (outer_ == nullptr) fail<FileError>("no input, initialiser or node gives '{}'", name);
    return outer_->find(name);
}

const Attribute* Scope::resolve(const Attribute& attribute) const {
    if (attribute.reference.empty()) return &attribute;
    const auto found = arguments_.find(attribute.reference);
    return found == arguments_.end() ? nullptr : found->second;
}

std::vector<Value> Scope::run() {
    require<FileError>(depth_ < 64, "functions call themselves, or are nested too deeply");
    require<Unsupported>(!graph_->has_sparse_initializers, "sparse initialisers are not supported");
    for (const NodeProto& node : graph_->nodes) {
        const ops::SourceScope source(import_->graph, label(node));
        try {
            add(node);
        } catch (const Error&) {
            rethrow_with_context(fmt::format("node '{}' ({})", label(node), node.op_type));
        }
    }
    std::vector<Value> outputs;
    for (const ValueInfo& output : graph_->outputs) {
        const std::optional<Value> value = find(output.name);
        if (!value) fail<FileError>("output '{}' has no value", output.name);
        outputs.push_back(*value);
    }
    return outputs;
}

void Scope::add(const NodeProto& node) {
    std::vector<Value> results;
    if (const FunctionProto* function = find_function(*import_->model, node)) {
        results = Scope(*this, node, *function).run();
    } else {
        const Row* row = find_row(node);
        if (row == nullptr) fail<Unsupported>("the operator is not supported");
        require<FileError>(opset_ > 0 || !node.domain.empty(), "the model names no version of ONNX's operators");
        require<Unsupported>(opset_ >= row->since || !node.domain.empty(),
                             "it is supported from opset {} on, not in {}", row->since, opset_);
        Call call(*this, node);
        row->import(call);
        results = call.finish();
    }
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        if (node.outputs[i].empty()) continue;
        require<Unsupported>(i < results.size(), "its output '{}' is not supported", node.outputs[i]);
        define(node.outputs[i], results[i]);
    }
}

}  // namespace ferrule::onnx
