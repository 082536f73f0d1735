#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/table.hpp"

namespace ferrule::io {

/// What the top of a table says about the rest.
struct TableLayout {
    static constexpr int unused = -1;

    char delimiter = ',';
    /// The header's cells, up to the last that is not empty.
    std::vector<std::string> names{};
    /// For each of those columns, its place among the numbers of a row: the predictors, and then the outcome.
    std::vector<int> places{};
    std::vector<std::string> x_names{};
    /// Empty if no outcome was asked for.
    std::string y_name{};
    /// The rows and bytes up to the end of the header.
    std::int64_t header_rows = 0;
    std::size_t header_bytes = 0;

    std::size_t numbers_in_a_row() const { return x_names.size() + (y_name.empty() ? 0 : 1); }
};

/// The header is the last row before the numbers that has all the names which were asked for, and the delimiter is the
/// one that gives it most columns. Throws FileError if there is none.
TableLayout find_layout(std::string_view start_of_file, const TableOptions& options);

/// The decimal mark that the first telling number of the chosen columns shows, or nothing if no number has a mark.
/// The text starts after `rows_before` rows. Throws FileError if all marks could as well stand between thousands.
std::optional<char> find_decimal_mark(std::string_view text, const TableLayout& layout, std::int64_t rows_before);

}  // namespace ferrule::io
