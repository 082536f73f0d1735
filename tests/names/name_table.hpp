#pragma once

#include <string_view>
#include <vector>

namespace ferrule::test {

/// The names of one operator. Where there are several, spaces part them.
struct NameRow {
    std::string_view directml;
    std::string_view onnx;
    /// The C++ that computes it.
    std::string_view expression;
};

struct NameFamily {
    std::string_view title;
    std::vector<NameRow> rows;
};

/// Evaluates each row's expression, and so throws if one does not fit its operands.
std::vector<NameFamily> name_table();

}  // namespace ferrule::test
