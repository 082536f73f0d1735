#pragma once

#include "io/table_rows.hpp"

namespace ferrule::io {

/// What is known about the rows of a table that one pass has parsed. Rows are counted from the top of the file.
struct TableTally {
    std::int64_t rows = 0;
    std::int64_t kept = 0;
    std::int64_t left_out = 0;
    std::optional<RowRemark> first_left_out{};
    std::optional<RowRemark> first_grouped{};
    std::vector<double> sums{};
    std::int64_t last_row_kept = 0;
    std::vector<double> last_numbers{};

    /// Goes on by the next stretch of rows.
    void add(const ParsedRows& parsed, std::size_t predictors);
    /// True if each number of the last row is the sum of those above it. That finds totals under any label.
    bool ends_with_totals() const;
};

}  // namespace ferrule::io
