#include "compiler/dense_forms.hpp"

#include "graph/procedure.hpp"

namespace ferrule::compiler {

device::DenseForms count_dense_forms(const ir::Graph& graph) {
    device::DenseForms forms;
    for (const ir::Node& node : graph.nodes()) {
        const auto* custom = node.as<ir::Custom>();
        if (custom == nullptr || !custom->procedure->makes_dense) continue;
        ++forms.count;
        forms.bytes += element_count(graph.shape(node.results[0])) * size_of(graph.type(node.results[0]).dtype);
    }
    return forms;
}

}  // namespace ferrule::compiler
