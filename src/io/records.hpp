#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <csv.h>

namespace ferrule::io {

/// Cuts delimited text into records. A record is one row of a spreadsheet, and may span lines inside quotes.
class RecordSplitter {
public:
    enum class Quotes : std::uint8_t {
        strict,   ///< A quote that neither opens, closes nor is doubled makes the record malformed.
        lenient,  ///< It is text.
    };
    enum class Outcome : std::uint8_t { whole, cut_off, malformed };

    RecordSplitter(char delimiter, Quotes quotes);
    RecordSplitter(const RecordSplitter&) = delete;
    RecordSplitter& operator=(const RecordSplitter&) = delete;
    ~RecordSplitter();

    /// Removes a record from the start of the text, if it is whole. The text ends at the end of a line.
    Outcome take(std::string_view& text);
    /// Those of the last record, trimmed. A blank line has none.
    const std::vector<std::string>& cells() const { return cells_; }

private:
    bool feed(std::string_view text);

    csv_parser parser_{};
    std::vector<std::string> cells_;
    bool has_ended_ = false;
};

}  // namespace ferrule::io
