#pragma once

#include <map>
#include <string_view>
#include <vector>

#include "onnx/call.hpp"

namespace ferrule::onnx {

/// The newest version of ONNX's operators whose meaning the rows follow.
inline constexpr std::int64_t newest_opset = 29;

/// How one of ONNX's operators is imported, in all its versions.
struct Row {
    /// Outside ONNX's main domain, with the domain and a dot before it.
    std::string_view name;
    void (*import)(Call& call);
    /// Versions before this one meant something else, in a way that no attribute shows.
    int since = 1;
};

using Rows = std::vector<Row>;

Rows elementwise_rows();
Rows creation_rows();
Rows movement_rows();
Rows reduction_rows();
Rows layer_rows();
Rows pooling_rows();
Rows image_rows();
Rows attention_rows();
Rows recurrent_rows();
Rows quantization_rows();
Rows control_rows();
Rows sequence_rows();
Rows selection_rows();
Rows indexing_rows();
Rows spectral_rows();
Rows optimizer_rows();
Rows random_rows();

/// The rows of all families, by name.
const std::map<std::string_view, Row>& all_rows();
/// Null if the operator is not supported.
const Row* find_row(const NodeProto& node);

}  // namespace ferrule::onnx
