#include "ferrule/nn/imported.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <ranges>
#include <set>

#include "base/dtype.hpp"
#include "ferrule/onnx.hpp"
#include "ferrule/ops/arithmetic.hpp"
#include "nn/imported_nodes.hpp"
#include "onnx/scope.hpp"
#include "ops/lowering.hpp"
#include "reference/lanes.hpp"

namespace ferrule::nn {
namespace {

using detail::GraphAccess;
using onnx::GraphProto;
using onnx::NodeProto;
using ops::Values;

bool is_any(const NodeProto& node, std::initializer_list<std::string_view> types) {
    return node.domain.empty() && std::ranges::count(types, node.op_type) > 0;
}

bool is_layer(const NodeProto& node) {
    return is_any(node, {"Conv", "ConvTranspose", "Gemm", "MatMul"});
}

/// Exporters store equal weights once and copy them with `Identity`, and some store weights in `Constant` nodes. Each
/// becomes an initialiser of its own, so that it can be trained by itself.
void hoist_weights(GraphProto& graph) {
    std::set<std::string_view> weights;
    for (const NodeProto& node : graph.nodes) {
        if (!node.inputs.empty() && (is_layer(node) || is_any(node, {"BatchNormalization"})))
            weights.insert(node.inputs.begin() + 1, node.inputs.end());
    }
    std::erase_if(graph.nodes, [&](const NodeProto& node) {
        if (is_any(node, {"Identity"}) && graph.initializers.contains(node.inputs[0]))
            return graph.initializers.emplace(node.outputs[0], graph.initializers.at(node.inputs[0])).second;
        return is_any(node, {"Constant"}) && weights.contains(node.outputs[0]) &&
               node.attributes[0].kind == onnx::Attribute::Kind::tensor &&
               graph.initializers.emplace(node.outputs[0], node.attributes[0].texts[0]).second;
    });
}

/// For each value, whether an output depends on it through floats alone.
std::vector<bool> find_differentiable(const ir::Graph& graph, const Values& outputs) {
    std::vector<bool> found(graph.value_count());
    for (const Value& output : outputs) found[GraphAccess::id(output)] = true;
    for (const ir::Node& node : graph.nodes() | std::views::reverse) {
        const auto counts = [&](ir::ValueId result) { return found[result] && is_float(graph.type(result).dtype); };
        if (std::ranges::none_of(node.results, counts)) continue;
        for (const ir::ValueId operand : node.operands) found[operand] = true;
    }
    return found;
}

}  // namespace

class OnnxModel::File {
public:
    explicit File(onnx::TensorSource tensors) : tensors_(std::move(tensors)) {
        // This also refuses, with the usual messages, whatever cannot be imported.
        const Graph plain = onnx::load(tensors_);
        whole_ = std::make_shared<onnx::Model>(tensors_);
        hoist_weights(whole_->proto.graph);
        for (const Port& port : plain.outputs()) outputs.push_back(port.name);
        inputs = plain.inputs();
        find_parameters();
        for (Port& port : inputs) {
            if (port.shape.empty()) continue;
            if (!fixed_batch_) fixed_batch_ = port.shape[0].number();
            port.shape[0] = "batch";
        }
    }

    /// The model without the nodes and initialisers that `names`, its new outputs, do not need.
    std::shared_ptr<onnx::Model> cut_at(const std::vector<std::string>& names) const {
        auto model = std::make_shared<onnx::Model>(tensors_);
        GraphProto& graph = model->proto.graph = main_graph();
        graph.outputs.clear();
        graph.nodes.clear();
        std::set<std::string_view> needed;
        for (const std::string& name : names) {
            graph.outputs.push_back({.name = own_name(name), .shape = {}});
            needed.insert(graph.outputs.back().name);
        }
        for (const NodeProto& node : main_graph().nodes | std::views::reverse) {
            const auto is_needed = [&](std::string_view name) { return !name.empty() && needed.contains(name); };
            if (std::ranges::none_of(node.outputs, is_needed)) continue;
            needed.merge(onnx::names_used(node));
            graph.nodes.push_back(node);
        }
        std::ranges::reverse(graph.nodes);
        std::erase_if(graph.initializers, [&](const auto& entry) { return !needed.contains(entry.first); });
        return model;
    }

    Values apply(const std::shared_ptr<onnx::Model>& model, Pass& pass, const Values& arguments) const {
        require(arguments.size() == inputs.size() && !arguments.empty(), "the model takes {} inputs, but was given {}",
                inputs.size(), arguments.size());
        onnx::Import import{.model = model, .graph = arguments[0].graph()};
        const TrainedNodes nodes{pass, weights, arguments[0].extent(0), fixed_batch_};
        import.intercept = [&](const NodeProto& node, onnx::Call& call) { return nodes.import(node, call); };
        import.check = std::bind_front(&TrainedNodes::require_all_samples, &nodes);
        onnx::Scope scope(import);
        for (std::size_t i = 0; i < inputs.size(); ++i) {
            require(arguments[i].dtype() == inputs[i].dtype, "input '{}' takes {}, but was given {}", inputs[i].name,
                    to_string(inputs[i].dtype), to_string(arguments[i].dtype()));
            scope.define(inputs[i].name, arguments[i]);
        }
        for (const auto& [name, weight] : weights) {
            if (model->proto.graph.initializers.contains(name))
                scope.define(name, cast(pass[weight.parameter], weight.stated));
        }
        return onnx::as_tensors(scope.run(), "the value to cut at");
    }

    const NodeProto* producer(std::string_view name) const {
        const auto gives = [&](const NodeProto& node) { return std::ranges::count(node.outputs, name) > 0; };
        const auto found = std::ranges::find_if(main_graph().nodes, gives);
        return name.empty() || found == main_graph().nodes.end() ? nullptr : &*found;
    }

    std::vector<Port> inputs;
    std::vector<std::string> outputs;
    Weights weights;

private:
    const GraphProto& main_graph() const { return whole_->proto.graph; }

    /// The file's own copy of a value's name.
    std::string_view own_name(std::string_view name) const {
        if (const NodeProto* node = producer(name)) return *std::ranges::find(node->outputs, name);
        const auto input = std::ranges::find(main_graph().inputs, name, &onnx::ValueInfo::name);
        if (input != main_graph().inputs.end()) return input->name;
        const auto initializer = main_graph().initializers.find(name);
        require(initializer != main_graph().initializers.end(), "the model has no value named '{}'", name);
        return initializer->first;
    }

    /// Imports the model once with constant weights, to see which are more than shapes, scales and thresholds.
    void find_parameters() {
        onnx::Import import{.model = whole_};
        onnx::Scope scope(import);
        for (const Port& port : inputs) scope.define(port.name, import.graph.input(port.name, port.dtype, port.shape));
        const Values results = onnx::as_tensors(scope.run(), "an output");
        const std::vector<bool> matters = find_differentiable(GraphAccess::state(import.graph)->graph, results);
        std::set<std::string_view> read;
        std::set<std::string_view> statistics;
        for (const NodeProto& node : main_graph().nodes) {
            read.merge(onnx::names_used(node));
            if (is_any(node, {"BatchNormalization"})) statistics.insert(node.inputs.begin() + 3, node.inputs.end());
        }
        for (const std::string_view name : main_graph().initializers | std::views::keys) {
            if (!read.contains(name)) continue;
            const Value value = onnx::as_tensor(scope.find(name), "an initialiser");
            const ir::ValueId id = GraphAccess::id(value);
            if (!is_float(value.dtype()) || value.rank() == 0 || id >= matters.size() || !matters[id]) continue;
            const HostArray stored = whole_->decode(main_graph().initializers.at(name));
            const HostArray array = is_half(stored.dtype()) ? reference::convert(stored, f32) : stored;
            const Tensor values = Tensor::from_bytes(array.dtype(), array.shape(), array.bytes());
            // An infinity marks a mask.
            if (std::ranges::any_of(values.to_doubles(), [](double number) { return std::isinf(number); })) continue;
            weights.emplace(name, Weight{statistics.contains(name) ? Parameter::statistic(values) : Parameter(values),
                                         value.dtype()});
        }
    }

    onnx::TensorSource tensors_;
    std::shared_ptr<onnx::Model> whole_;
    std::optional<std::int64_t> fixed_batch_;
};

OnnxModel::OnnxModel(const std::filesystem::path& path) : file_(std::make_shared<File>(onnx::TensorSource(path))) {}

OnnxModel::OnnxModel(std::span<const std::byte> model) : file_(std::make_shared<File>(onnx::TensorSource(model))) {}

const std::vector<Port>& OnnxModel::inputs() const {
    return file_->inputs;
}

const std::vector<std::string>& OnnxModel::outputs() const {
    return file_->outputs;
}

Module OnnxModel::module(const std::vector<std::string>& values) const {
    const auto model = file_->cut_at(values.empty() ? outputs() : values);
    std::vector<Member> members;
    for (const auto& [name, weight] : file_->weights) {
        if (model->proto.graph.initializers.contains(name)) members.push_back({std::string(name), weight.parameter});
    }
    return {members,
            [file = file_, model](Pass& pass, const Values& inputs) { return file->apply(model, pass, inputs); }};
}

std::optional<std::string> OnnxModel::before_final(std::string_view op_type) const {
    const NodeProto* node = file_->producer(outputs()[0]);
    while (node != nullptr && is_any(*node, {"Identity", "Flatten", "Reshape", "Squeeze", "Cast"}))
        node = file_->producer(node->inputs[0]);
    return node != nullptr && is_any(*node, {op_type}) ? std::optional(std::string(node->inputs[0])) : std::nullopt;
}

std::optional<std::string> OnnxModel::features() const {
    // The way back follows each node's first operand that is more than a view of a weight.
    for (const NodeProto* node = file_->producer(outputs()[0]); node != nullptr;) {
        if (is_layer(*node)) return std::string(node->inputs[0]);
        const NodeProto* earlier = nullptr;
        for (const std::string_view input : node->inputs) {
            const NodeProto* source = file_->producer(input);
            const auto is_computed = [&](std::string_view name) { return file_->producer(name) != nullptr; };
            const bool carries_data =
                source != nullptr && (is_layer(*source) || std::ranges::any_of(source->inputs, is_computed));
            if (earlier == nullptr && carries_data) earlier = source;
        }
        node = earlier;
    }
    return std::nullopt;
}

}  // namespace ferrule::nn
