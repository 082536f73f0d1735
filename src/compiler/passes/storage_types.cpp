#include <memory>

#include "compiler/passes/passes.hpp"

namespace ferrule::compiler {
namespace {

HostArray codes_of(const HostArray& array) {
    return {u8, array.shape(), array.bytes(), std::make_shared<HostArray>(array)};
}

ir::Node on_codes(ir::Node node, DType dtype) {
    if (auto* constant = std::get_if<ir::Constant>(&node.primitive)) constant->array = codes_of(constant->array);
    if (auto* pad = std::get_if<ir::Pad>(&node.primitive)) pad->fill = codes_of(HostArray(pad->fill.to(dtype))).at(0);
    return node;
}

}  // namespace

ir::Graph erase_storage_types(const ir::Graph& graph) {
    std::vector<ir::ValueId> copies(graph.value_count());
    ir::Graph result(graph.bounds());
    for (const auto& [name, value] : graph.inputs()) {
        const ir::Type& type = graph.type(value);
        copies[value] = result.add_input(name, {is_storage_type(type.dtype) ? u8 : type.dtype, type.shape});
    }
    for (ir::Node node : graph.nodes()) {
        if (node.is<ir::Input>()) continue;
        for (ir::ValueId& operand : node.operands) operand = copies[operand];
        const DType dtype = graph.type(node.results[0]).dtype;
        const std::vector<ir::ValueId> results =
            node.is<ir::Reinterpret>() ? node.operands
                                       : result.add(is_storage_type(dtype) ? on_codes(node, dtype) : node);
        for (std::size_t i = 0; i < results.size(); ++i) copies[node.results[i]] = results[i];
    }
    for (const auto& [name, value] : graph.outputs()) result.add_output(name, copies[value]);
    return result;
}

}  // namespace ferrule::compiler
