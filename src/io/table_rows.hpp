#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "io/table_layout.hpp"

namespace ferrule::io {

/// Something about one row, which is counted from 1 within the text that was parsed.
struct RowRemark {
    std::int64_t row = 0;
    /// What follows "row N" in a message.
    std::string text{};
};

/// The numbers of a stretch of rows. Parsing a later stretch into it reuses its memory.
struct ParsedRows {
    /// Row by row.
    std::vector<double> x;
    std::vector<double> y;
    /// Of each chosen column, with the cells of rows that were left out.
    std::vector<double> sums;

    std::size_t bytes = 0;
    /// All rows, blank ones too, and which of them was the last to give numbers.
    std::int64_t rows = 0;
    std::int64_t last_row_kept = 0;
    std::int64_t left_out = 0;
    std::optional<RowRemark> first_left_out;
    /// The first number that another decimal mark would have made a thousand times smaller.
    std::optional<RowRemark> first_grouped;
    /// Parsing stopped here.
    std::optional<RowRemark> fault;
};

/// Parses the rows that start in the first `limit` bytes of the text, which ends at the end of a line. It stops before
/// a row whose quotes are still open there. Nothing is thrown for a bad row, because a thread that starts at a line
/// cannot know yet whether a row starts there.
void parse_rows(std::string_view text, std::size_t limit, const TableLayout& layout, const TableOptions& options,
                char decimal_mark, ParsedRows& parsed);

}  // namespace ferrule::io
