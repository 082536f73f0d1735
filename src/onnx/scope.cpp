#include "onnx/scope.hpp"

#include "base/limits.hpp"
#include "ferrule/cancellation.hpp"
#include "onnx/call.hpp"
#include "onnx/defer.hpp"
#include "onnx/size.hpp"
#include "onnx/table.hpp"
#include "ops/lowering.hpp"

namespace ferrule::onnx {
namespace {

/// Nodes need no names, but their results do.
std::string_view label(const NodeProto& node) {
    return node.name.empty() && !node.outputs.empty() ? node.outputs[0] : node.name;
}

}  // namespace

const Value& as_tensor(const Item& item, std::string_view role) {
    require(std::holds_alternative<Value>(item), "{} is not a tensor", role);
    return std::get<Value>(item);
}

std::vector<Value> as_tensors(const Items& items, std::string_view role) {
    std::vector<Value> values;
    for (const Item& item : items) values.push_back(as_tensor(item, role));
    return values;
}

HostArray Model::decode(std::string_view message) {
    const std::scoped_lock lock(decoding_);
    const auto found = decoded_.find(message.data());
    return found != decoded_.end() ? found->second
                                   : decoded_.emplace(message.data(), tensors_.decode(message)).first->second;
}

const FunctionProto* find_function(const ModelProto& model, const NodeProto& node) {
    const auto found = model.functions.find({node.op_type, node.domain, node.overload});
    return found != model.functions.end() ? &found->second : nullptr;
}

Scope::Scope(Import& import) : import_(&import), graph_(&import.model->proto.graph), opset_(import.model->proto.opset) {
    check_size(import.model->proto);
}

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
        define(graph_->inputs[i].name, i < node.inputs.size() ? caller.find(node.inputs[i]) : Item());
    }
    for (const Attribute& attribute : function.defaults) arguments_[attribute.name] = &attribute;
    for (const Attribute& attribute : node.attributes) {
        if (const Attribute* given = caller.resolve(attribute)) arguments_[attribute.name] = given;
    }
}

void Scope::define(std::string_view name, Item item) {
    require<FileError>(items_.emplace(name, std::move(item)).second, "'{}' is defined twice", name);
}

Item Scope::find(std::string_view name) {
    if (name.empty()) return {};
    if (const auto found = items_.find(name); found != items_.end()) return found->second;
    if (const auto found = graph_->initializers.find(name); found != graph_->initializers.end()) {
        try {
            return items_[name] = ops::constant(import_->graph, import_->model->decode(found->second));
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

Items Scope::run(std::size_t first) {
    require<FileError>(depth_ < limits::nesting, "functions call themselves, or are nested too deeply");
    require<Unsupported>(!graph_->has_sparse_initializers, "sparse initialisers are not supported");
    for (std::size_t i = first; i < graph_->nodes.size(); ++i) {
        Cancellation::check();
        const NodeProto& node = graph_->nodes[i];
        const ops::SourceScope source(import_->graph, label(node));
        const auto measured = std::ssize(import_->host.measured());
        try {
            try {
                add(node);
            } catch (const Undecided& cause) {
                if (depth_ > 0) throw;
                const std::vector<Value>& all = import_->host.measured();
                return defer_rest(*this, i, cause, {all.begin() + measured, all.end()});
            }
        } catch (const Error&) {
            rethrow_with_context(fmt::format("node '{}' ({})", label(node), node.op_type));
        }
    }
    Items outputs;
    for (const ValueInfo& output : graph_->outputs) outputs.push_back(find(output.name));
    return outputs;
}

Items Scope::results_of(const NodeProto& node) {
    if (const FunctionProto* function = find_function(import_->model->proto, node))
        return Scope(*this, node, *function).run();
    const Row* row = find_row(node);
    if (row == nullptr) fail<Unsupported>("the operator is not supported");
    require<FileError>(opset_ > 0 || !node.domain.empty(), "the model names no version of ONNX's operators");
    require<Unsupported>(opset_ >= row->since || !node.domain.empty(), "it is supported from opset {} on, not in {}",
                         row->since, opset_);
    Call call(*this, node);
    try {
        if (depth_ > 0 || !import_->intercept || !import_->intercept(node, call)) row->import(call);
    } catch (const ops::NeedsNumber& error) {
        throw Undecided(error.what(), {});
    }
    return call.finish();
}

void Scope::add(const NodeProto& node) {
    const Items results = results_of(node);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
        if (node.outputs[i].empty()) continue;
        require<Unsupported>(i < results.size(), "its output '{}' is not supported", node.outputs[i]);
        define(node.outputs[i], results[i]);
    }
    if (depth_ == 0 && import_->check) import_->check(node, *this);
}

}  // namespace ferrule::onnx
