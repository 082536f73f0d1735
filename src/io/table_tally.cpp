#include "io/table_tally.hpp"

#include <algorithm>
#include <cmath>

namespace ferrule::io {

void TableTally::add(const ParsedRows& parsed, std::size_t predictors) {
    const auto note = [&](std::optional<RowRemark>& first, const std::optional<RowRemark>& found) {
        if (!first && found) first = {rows + found->row, found->text};
    };
    note(first_left_out, parsed.first_left_out);
    note(first_grouped, parsed.first_grouped);
    sums.resize(parsed.sums.size());
    std::ranges::transform(sums, parsed.sums, sums.begin(), std::plus());
    if (!parsed.y.empty()) {
        last_row_kept = rows + parsed.last_row_kept;
        last_numbers.assign(parsed.x.end() - static_cast<std::ptrdiff_t>(predictors), parsed.x.end());
        last_numbers.push_back(parsed.y.back());
    }
    rows += parsed.rows;
    kept += std::ssize(parsed.y);
    left_out += parsed.left_out;
}

bool TableTally::ends_with_totals() const {
    // In a very short table, such as 1, 2, 3, it could be chance.
    constexpr std::int64_t least_rows = 5;
    // A spreadsheet rounds what it saves to the digits that it shows.
    const auto is_half = [](double last, double sum) { return std::abs(sum - (2 * last)) < 1e-3 * std::abs(last); };
    return kept >= least_rows && std::ranges::equal(last_numbers, sums, is_half);
}

}  // namespace ferrule::io
