#include "onnx/table.hpp"

namespace ferrule::onnx {

const std::map<std::string_view, Row>& all_rows() {
    static const auto table = [] {
        std::map<std::string_view, Row> rows;
        for (const auto family :
             {elementwise_rows, creation_rows, movement_rows, reduction_rows, layer_rows, pooling_rows, image_rows,
              attention_rows, recurrent_rows, quantization_rows, indexing_rows, spectral_rows, optimizer_rows,
              random_rows, control_rows, sequence_rows, selection_rows}) {
            for (const Row& row : family()) rows.emplace(row.name, row);
        }
        return rows;
    }();
    return table;
}

const Row* find_row(const NodeProto& node) {
    const auto& table = all_rows();
    const auto found =
        table.find(node.domain.empty() ? std::string(node.op_type) : fmt::format("{}.{}", node.domain, node.op_type));
    return found != table.end() ? &found->second : nullptr;
}

}  // namespace ferrule::onnx
