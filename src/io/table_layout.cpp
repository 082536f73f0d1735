#include "io/table_layout.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "io/cells.hpp"
#include "io/records.hpp"

namespace ferrule::io {
namespace {

using Names = std::vector<std::string>;

/// The header is looked for among this many rows.
constexpr std::int64_t most_title_rows = 1000;

bool is_number(std::string_view cell) {
    return written_number(cell, '.') || written_number(cell, ',');
}

/// The columns that are spelled like the name or, if none is, that match it in another case.
std::vector<std::size_t> columns_named(const Names& header, std::string_view name) {
    std::vector<std::size_t> exact;
    std::vector<std::size_t> alike;
    const std::string key = folded(trimmed(name));
    for (std::size_t column = 0; column < header.size(); ++column) {
        if (header[column].empty()) continue;
        if (header[column] == name) exact.push_back(column);
        if (folded(header[column]) == key) alike.push_back(column);
    }
    return exact.empty() ? alike : exact;
}

/// A row that might be the header.
struct HeaderCandidate {
    TableLayout layout;
    /// How many of the wanted names it has, and how many of its cells are words.
    std::ptrdiff_t found = -1;
    std::ptrdiff_t words = 0;

    auto merit() const { return std::pair(found, words); }
};

HeaderCandidate best_header(std::string_view text, char delimiter, const Names& wanted) {
    const auto is_word = [](const std::string& cell) { return !cell.empty() && !is_number(cell); };
    RecordSplitter splitter(delimiter, RecordSplitter::Quotes::lenient);
    const Names& cells = splitter.cells();
    const auto has = [&](const std::string& name) { return !columns_named(cells, name).empty(); };
    HeaderCandidate best;
    // Once a row has all names: where the first of them is.
    std::optional<std::size_t> column;
    std::string_view rest = without_byte_order_mark(text);
    for (std::int64_t row = 1; row <= most_title_rows && splitter.take(rest) == RecordSplitter::Outcome::whole; ++row) {
        if (column && *column < cells.size() && is_number(cells[*column])) break;
        HeaderCandidate candidate{
            {.delimiter = delimiter, .names = cells, .header_rows = row, .header_bytes = text.size() - rest.size()},
            std::ranges::count_if(wanted, has),
            std::ranges::count_if(cells, is_word)};
        // Names may be numbers, such as years, but not under a row with a word for each of them.
        if (candidate.words == 0 && best.words >= std::ssize(cells)) continue;
        const bool has_all = candidate.found == std::ssize(wanted);
        if (has_all) column = columns_named(cells, wanted[0])[0];
        if (has_all || candidate.merit() > best.merit()) best = std::move(candidate);
    }
    return best;
}

std::size_t only_column_named(const Names& header, const std::string& name) {
    const std::vector<std::size_t> columns = columns_named(header, name);
    if (columns.empty()) {
        const bool is_utf8 = std::ranges::all_of(header, [](const auto& cell) { return as_valid_utf8(cell) == cell; });
        fail<FileError>("it has no column {}; its header seems to be {}{}", in_quotes(name),
                        join(header, ", ", in_quotes), is_utf8 ? "" : ", which is not UTF-8");
    }
    if (columns.size() > 1)
        fail<FileError>("columns {} and {} are both named {}", columns[0] + 1, columns[1] + 1, in_quotes(name));
    return columns[0];
}

void choose_columns(TableLayout& layout, const TableOptions& options) {
    const Names& names = layout.names;
    std::vector<std::size_t> chosen;
    for (const std::string& name : options.x) chosen.push_back(only_column_named(names, name));
    if (!options.y.empty()) {
        const std::size_t outcome = only_column_named(names, options.y);
        for (std::size_t column = 0; options.x.empty() && column < names.size(); ++column) {
            if (column != outcome && !names[column].empty()) chosen.push_back(column);
        }
        require<FileError>(!chosen.empty(), "{} is its only column", in_quotes(names[outcome]));
        chosen.push_back(outcome);
    }
    require<Unsupported>(chosen.size() <= limits::table_columns, "{} columns are past the limit of {}", chosen.size(),
                         limits::table_columns);
    layout.places.assign(names.size(), TableLayout::unused);
    for (const std::size_t column : chosen) {
        const std::string& name = names[column];
        require(layout.places[column] == TableLayout::unused, "the column {} is chosen twice", in_quotes(name));
        require<FileError>(as_valid_utf8(name) == name, "the name {} is not UTF-8; save the table as UTF-8",
                           in_quotes(name));
        layout.places[column] = static_cast<int>(layout.x_names.size());
        if (!options.y.empty() && layout.x_names.size() + 1 == chosen.size()) {
            layout.y_name = name;
        } else {
            layout.x_names.push_back(name);
        }
    }
}

}  // namespace

TableLayout find_layout(std::string_view start_of_file, const TableOptions& options) {
    Names wanted = options.x;
    if (!options.y.empty()) wanted.insert(wanted.begin(), options.y);
    require(!wanted.empty(), "no column was named");
    require<FileError>(!start_of_file.starts_with("\xff\xfe") && !start_of_file.starts_with("\xfe\xff"),
                       "it is UTF-16; save the table as CSV in UTF-8");
    require<FileError>(!start_of_file.starts_with("PK\x03\x04"), "it is a workbook or archive; save the table as CSV");
    // Tabs come first, so that a table of one column keeps its decimal commas.
    HeaderCandidate best;
    for (const char delimiter : {'\t', ';', ','}) {
        HeaderCandidate candidate = best_header(start_of_file, delimiter, wanted);
        if (candidate.merit() > best.merit()) best = std::move(candidate);
    }
    TableLayout& layout = best.layout;
    while (!layout.names.empty() && layout.names.back().empty()) layout.names.pop_back();
    require<FileError>(!layout.names.empty(), "it has no header with the names of its columns");
    choose_columns(layout, options);
    return std::move(layout);
}

std::optional<char> find_decimal_mark(std::string_view text, const TableLayout& layout, std::int64_t rows_before) {
    const bool commas_delimit = layout.delimiter == ',';
    const auto has = [&](char c) { return text.find(c) != std::string_view::npos; };
    // Between commas, only a cell in quotes can hold another.
    if (commas_delimit && !has('"')) return has('.') ? std::optional('.') : std::nullopt;
    if (!has('.') && !has(',')) return std::nullopt;

    RecordSplitter splitter(layout.delimiter, RecordSplitter::Quotes::lenient);
    std::string doubt;
    bool has_doubtful_comma = false;
    for (std::int64_t row = rows_before + 1; splitter.take(text) == RecordSplitter::Outcome::whole; ++row) {
        for (std::size_t column = 0; column < std::min(splitter.cells().size(), layout.names.size()); ++column) {
            if (layout.places[column] == TableLayout::unused) continue;
            const std::string& cell = splitter.cells()[column];
            const std::optional<double> with_point = written_number(cell, '.');
            const std::optional<double> with_comma = written_number(cell, ',');
            if (with_point == with_comma) continue;
            if (!with_point || !with_comma) return with_point ? '.' : ',';
            has_doubtful_comma |= cell.find(',') != std::string::npos;
            if (!doubt.empty()) continue;
            doubt = fmt::format("row {}, column {}: {} could be {} or {}", row, in_quotes(layout.names[column]),
                                in_quotes(cell), *with_point, *with_comma);
        }
    }
    if (doubt.empty()) return std::nullopt;
    if (!has_doubtful_comma && commas_delimit) return '.';
    fail<FileError>("{}; say which the decimal mark is, with --decimal point or --decimal comma", doubt);
}

}  // namespace ferrule::io
