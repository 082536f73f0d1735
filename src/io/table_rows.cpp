#include "io/table_rows.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include <fast_float/fast_float.h>
#include <fmt/core.h>

#include "io/cells.hpp"
#include "io/records.hpp"

namespace ferrule::io {
namespace {

/// Whether a text is one of some words in lower-case ASCII, in any case.
bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
    const auto lower = [](char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; };
    return std::ranges::any_of(words, [&](std::string_view word) { return std::ranges::equal(text, word, {}, lower); });
}

bool names_a_total(std::string_view cell) {
    while (cell.ends_with(' ') || cell.ends_with(':')) cell.remove_suffix(1);
    return is_one_of(cell, {"total", "totals", "subtotal", "grand total", "sum"});
}

class RowParser {
public:
    RowParser(const TableLayout& layout, const TableOptions& options, char decimal_mark, ParsedRows& parsed)
        : layout_(layout),
          options_(options),
          mark_(decimal_mark),
          has_outcome_(!layout.y_name.empty()),
          parsed_(parsed),
          numbers_(layout.numbers_in_a_row()),
          splitter_(layout.delimiter, RecordSplitter::Quotes::strict) {}

    void run(std::string_view text, std::size_t limit) {
        std::string_view rest = text;
        while (parsed_.bytes < limit && !parsed_.fault) {
            if (!(mark_ != layout_.delimiter && take_plain_row(rest)) && !take_any_row(rest)) return;
            parsed_.bytes = text.size() - rest.size();
        }
    }

private:
    bool ends_cell(char c) const { return c == layout_.delimiter || c == '\n' || c == '\r'; }

    /// Nearly every row of a long table is plain, and reading its numbers where they lie takes a fraction of the time
    /// that cutting it into cells does. False, with nothing taken, for any row that needs a closer look.
    [[gnu::flatten]] bool take_plain_row(std::string_view& text) {
        const char* at = text.data();
        const char* const end = at + text.size();
        const fast_float::parse_options format(fast_float::chars_format::general, mark_);
        for (std::size_t column = 0; column < layout_.places.size(); ++column) {
            if (column > 0 && *at++ != layout_.delimiter) return false;
            while (*at == ' ') ++at;
            const bool is_quoted = *at == '"';
            at += is_quoted ? 1 : 0;
            if (const int place = layout_.places[column]; place == TableLayout::unused) {
                const char* first = at;
                while (*at != '"' && (!ends_cell(*at) || (is_quoted && *at == layout_.delimiter))) ++at;
                if (names_a_total({first, at})) return false;
            } else {
                const auto [stop, error] = fast_float::from_chars_advanced(at, end, numbers_[place], format);
                if (error != std::errc() || !std::isfinite(numbers_[place])) return false;
                at = stop;
            }
            if (is_quoted && *at++ != '"') return false;
        }
        while (*at == layout_.delimiter) ++at;
        if (*at != '\n' && *at != '\r') return false;
        if (options_.yes_or_no && numbers_.back() != 0 && numbers_.back() != 1) return false;
        at += *at == '\r' && at + 1 != end && at[1] == '\n' ? 2 : 1;
        text = {at, end};
        ++parsed_.rows;
        keep_row();
        return true;
    }

    /// False if the row is cut off.
    bool take_any_row(std::string_view& text) {
        const RecordSplitter::Outcome outcome = splitter_.take(text);
        if (outcome == RecordSplitter::Outcome::cut_off) return false;
        ++parsed_.rows;
        const std::vector<std::string>& cells = splitter_.cells();
        std::size_t filled = cells.size();
        while (filled > 0 && cells[filled - 1].empty()) --filled;
        const std::size_t width = layout_.names.size();
        if (outcome == RecordSplitter::Outcome::malformed) {
            refuse(" has a stray quote; one inside a cell must be doubled, and that cell put in quotes");
        } else if (filled > width || (filled > 0 && cells.size() < width)) {
            const std::size_t count = filled > width ? filled : cells.size();
            refuse(fmt::format(" has {} cell{}, but the header has {}; it starts with {}", count, count == 1 ? "" : "s",
                               width, in_quotes(cells[0])));
        } else if (filled > 0) {
            read_cells(cells);
        }
        return true;
    }

    void read_cells(const std::vector<std::string>& cells) {
        std::optional<std::size_t> empty;
        std::optional<std::size_t> total;
        for (std::size_t column = 0; column < layout_.places.size() && !parsed_.fault; ++column) {
            const int place = layout_.places[column];
            if (place == TableLayout::unused) {
                if (names_a_total(cells[column])) total = column;
            } else if (cells[column].empty()) {
                numbers_[place] = std::numeric_limits<double>::quiet_NaN();
                empty = empty.value_or(column);
            } else {
                const bool is_answer = options_.yes_or_no && place + 1 == std::ssize(numbers_);
                numbers_[place] = is_answer ? answer_in(column) : number_in(column);
            }
        }
        if (parsed_.fault) return;
        if (has_outcome_ && empty) {
            leave_out(*empty);
        } else if (total && !options_.keep_totals) {
            refuse(about(*total, "marks a total of other rows; remove the row, or use --keep-totals"));
        } else {
            keep_row();
        }
    }

    double number_in(std::size_t column) {
        const std::string& cell = splitter_.cells()[column];
        if (const std::optional<double> plain = plain_number(cell, mark_); plain && std::isfinite(*plain))
            return *plain;
        const std::optional<double> number = written_number(cell, mark_);
        const std::optional<double> other = written_number(cell, other_mark(mark_));
        if (number && other && number != other && !parsed_.first_grouped) {
            parsed_.first_grouped = {parsed_.rows, about(column, fmt::format("was read as {}", *number))};
        } else if (!number && other) {
            refuse(about(column, fmt::format("is not a number, since the table's decimal mark is '{}'", mark_)));
        } else if (!number) {
            const bool was_chosen = !options_.x.empty() || layout_.places[column] + 1 == std::ssize(numbers_);
            refuse(about(column, was_chosen ? "is not a number" : "is not a number; --x chooses the columns to use"));
        }
        return number.value_or(0);
    }

    double answer_in(std::size_t column) {
        const std::string& cell = splitter_.cells()[column];
        const std::optional<double> number = written_number(cell, mark_);
        if (number == 1.0 || is_one_of(cell, {"yes", "y", "true"})) return 1;
        if (number != 0.0 && !is_one_of(cell, {"no", "n", "false"}))
            refuse(about(column, "is not 1 or 0, yes or no, or true or false"));
        return 0;
    }

    void keep_row() {
        const std::size_t predictors = layout_.x_names.size();
        for (std::size_t i = 0; i < predictors; ++i) parsed_.x.push_back(numbers_[i]);
        if (has_outcome_) parsed_.y.push_back(numbers_.back());
        for (std::size_t i = 0; i < numbers_.size(); ++i) parsed_.sums[i] += numbers_[i];
        parsed_.last_row_kept = parsed_.rows;
    }

    void leave_out(std::size_t column) {
        for (std::size_t i = 0; i < numbers_.size(); ++i) parsed_.sums[i] += std::isnan(numbers_[i]) ? 0 : numbers_[i];
        if (parsed_.left_out++ == 0)
            parsed_.first_left_out = {parsed_.rows, ", column " + in_quotes(layout_.names[column])};
    }

    std::string about(std::size_t column, std::string_view statement) const {
        const std::string& name = layout_.names[column];
        return fmt::format(", column {}: {} {}", name.empty() ? std::to_string(column + 1) : in_quotes(name),
                           in_quotes(splitter_.cells()[column]), statement);
    }

    void refuse(std::string text) { parsed_.fault = {parsed_.rows, std::move(text)}; }

    const TableLayout& layout_;
    const TableOptions& options_;
    char mark_;
    bool has_outcome_;
    ParsedRows& parsed_;
    /// Those of the present row.
    std::vector<double> numbers_;
    RecordSplitter splitter_;
};

}  // namespace

void parse_rows(std::string_view text, std::size_t limit, const TableLayout& layout, const TableOptions& options,
                char decimal_mark, ParsedRows& parsed) {
    // The counters change with every row, so they must not share a cache line with another thread's.
    ParsedRows own;
    own.x = std::move(parsed.x);
    own.y = std::move(parsed.y);
    own.x.clear();
    own.y.clear();
    own.sums.resize(layout.numbers_in_a_row());
    RowParser(layout, options, decimal_mark, own).run(text, limit);
    parsed = std::move(own);
}

}  // namespace ferrule::io
