#pragma once

#include <optional>
#include <string>
#include <string_view>

// The words and numbers of text files, which are UTF-8.

namespace ferrule::io {

std::string_view without_byte_order_mark(std::string_view text);
/// Removes a line from the start of the text, and gives it without its LF, CRLF or CR.
std::string_view take_line(std::string_view& text);
/// Without spaces, no-break spaces and tabs at either end.
std::string_view trimmed(std::string_view text);
/// For a message, and cut short if it is long.
std::string in_quotes(std::string_view text);

/// With U+FFFD for each byte that is not part of a character.
std::string as_valid_utf8(std::string_view text);
/// The same for any two texts that differ only in letter case, or in how their accents are encoded.
std::string folded(std::string_view text);

/// The whole text as a number, which may be NaN or infinite.
std::optional<double> plain_number(std::string_view text, char decimal_mark);
/// The same for a finite number as people write it: its digits may be grouped in threes, by spaces, apostrophes or the
/// other mark, and its minus sign may be the typographic one.
std::optional<double> written_number(std::string_view text, char decimal_mark);

constexpr char other_mark(char decimal_mark) {
    return decimal_mark == '.' ? ',' : '.';
}

}  // namespace ferrule::io
