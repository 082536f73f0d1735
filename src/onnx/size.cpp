#include "onnx/size.hpp"

#include <map>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "onnx/scope.hpp"

namespace ferrule::onnx {
namespace {

class NodeCounter {
public:
    explicit NodeCounter(const ModelProto& model) : model_(&model) {}

    std::int64_t count(const GraphProto& graph, int depth) {
        require<FileError>(depth < limits::nesting, "functions call themselves, or are nested too deeply");
        if (const auto known = counts_.find(&graph); known != counts_.end()) return known->second;
        std::int64_t total = 0;
        for (const NodeProto& node : graph.nodes) {
            const FunctionProto* function = find_function(*model_, node);
            total += 1 + (function != nullptr ? count(function->body, depth + 1) : 0);
            for (const Attribute& attribute : node.attributes) {
                if (attribute.graph) total += count(*attribute.graph, depth + 1);
            }
            require<Unsupported>(total <= limits::model_nodes,
                                 "with its functions written out, it is past the limit of {} nodes",
                                 limits::model_nodes);
        }
        return counts_[&graph] = total;
    }

private:
    const ModelProto* model_;
    std::map<const GraphProto*, std::int64_t> counts_;
};

}  // namespace

void check_size(const ModelProto& model) {
    NodeCounter(model).count(model.graph, 0);
}

}  // namespace ferrule::onnx
