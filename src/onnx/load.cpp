#include <set>

#include "base/text.hpp"
#include "ferrule/cancellation.hpp"
#include "ferrule/onnx.hpp"
#include "onnx/scope.hpp"
#include "onnx/table.hpp"

namespace ferrule {
namespace onnx {
namespace {

constexpr std::string_view only_tensors = "sequences, maps, optionals and sparse tensors are not supported";

/// Finds the operators that a graph needs and Ferrule lacks, in its nested graphs and the functions it calls too.
class MissingOperators {
public:
    explicit MissingOperators(const ModelProto& model) {
        for (std::vector pending{&model.graph}; !pending.empty();) {
            const GraphProto* graph = pending.back();
            pending.pop_back();
            if (!seen_.insert(graph).second) continue;
            for (const NodeProto& node : graph->nodes) visit(model, node, pending);
        }
    }

    const std::set<std::string>& names() const { return names_; }

private:
    void visit(const ModelProto& model, const NodeProto& node, std::vector<const GraphProto*>& pending) {
        for (const Attribute& attribute : node.attributes) {
            if (attribute.graph) pending.push_back(attribute.graph.get());
        }
        if (const FunctionProto* function = find_function(model, node)) {
            pending.push_back(&function->body);
        } else if (find_row(node) == nullptr) {
            require<FileError>(!node.op_type.empty(), "node '{}' names no operator", node.name);
            names_.insert(fmt::format("{}{}{}", node.domain, node.domain.empty() ? "" : ".", node.op_type));
        }
    }

    std::set<const GraphProto*> seen_;
    std::set<std::string> names_;
};

/// Exporters mark an open extent in many ways. Only a proper name says that two extents are equal.
Extent to_extent(const Dimension& dimension, std::string_view input, std::size_t axis) {
    static const std::set<std::string_view> placeholders{"", "?", "*", "-1", "None"};
    if (dimension.number > 0) return dimension.number;
    return placeholders.contains(dimension.name) ? fmt::format("{}[{}]", input, axis) : std::string(dimension.name);
}

Value add_input(Graph& graph, const ValueInfo& input) {
    try {
        require<Unsupported>(input.is_tensor, "{}", only_tensors);
        const DType dtype = element_type(input.element_type);
        if (!input.shape) fail<Unsupported>("the model does not say how many axes it has");
        Extents shape;
        for (const Dimension& dimension : *input.shape) shape.push_back(to_extent(dimension, input.name, shape.size()));
        return graph.input(std::string(input.name), dtype, shape);
    } catch (const Error&) {
        rethrow_with_context(fmt::format("input '{}'", input.name));
    }
}

Graph import_model(TensorSource tensors) {
    Import import{.model = std::make_shared<Model>(std::move(tensors))};
    const ModelProto& model = import.model->proto;
    const MissingOperators missing(model);
    require<Unsupported>(missing.names().empty(), "it uses operators that are not supported: {}",
                         join(missing.names(), ", "));
    require<Unsupported>(model.opset <= newest_opset, "it uses opset {}, but the newest that is supported is {}",
                         model.opset, newest_opset);

    for (const ValueInfo& output : model.graph.outputs) {
        require<Unsupported>(output.is_tensor, "output '{}': {}", output.name, only_tensors);
    }

    Scope scope(import);
    for (const ValueInfo& input : model.graph.inputs) {
        // Older models list their weights as inputs too.
        if (!model.graph.initializers.contains(input.name)) scope.define(input.name, add_input(import.graph, input));
    }
    add_outputs(import, scope.run());
    return import.graph;
}

}  // namespace

void add_outputs(Import& import, const Items& results) {
    for (std::size_t i = 0; i < results.size(); ++i) {
        const ValueInfo& output = import.model->proto.graph.outputs[i];
        try {
            const Value& value = as_tensor(results[i], "it");
            const DType declared = output.element_type == 0 ? value.dtype() : element_type(output.element_type);
            require(declared == value.dtype(), "it is declared as {}, but computed as {}", to_string(declared),
                    to_string(value.dtype()));
            import.graph.output(std::string(output.name), value);
        } catch (const Error&) {
            rethrow_with_context(fmt::format("output '{}'", output.name));
        }
    }
}

Graph load(const TensorSource& tensors) {
    try {
        return import_model(tensors);
    } catch (const Cancelled&) {
        throw;
    } catch (const Unsupported&) {
        rethrow_with_context("cannot load " + tensors.name());
    } catch (const Error& error) {
        fail<FileError>("cannot load {}: {}", tensors.name(), error.what());
    }
}

}  // namespace onnx

Graph load_onnx(const std::filesystem::path& path) {
    return onnx::load(onnx::TensorSource(path));
}

Graph load_onnx(std::span<const std::byte> model) {
    return onnx::load(onnx::TensorSource(model));
}

}  // namespace ferrule
