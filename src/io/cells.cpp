#include "io/cells.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <memory>

#include <fast_float/fast_float.h>
#include <utf8proc.h>

namespace ferrule::io {
namespace {

constexpr std::string_view no_break_space = "\u00a0";

bool take_prefix(std::string_view& text, std::string_view prefix) {
    const bool found = text.starts_with(prefix);
    if (found) text.remove_prefix(prefix.size());
    return found;
}

bool take_suffix(std::string_view& text, std::string_view suffix) {
    const bool found = text.ends_with(suffix);
    if (found) text.remove_suffix(suffix.size());
    return found;
}

std::string_view take_digits(std::string_view& text) {
    const std::string_view digits = text.substr(0, text.find_first_not_of("0123456789"));
    text.remove_prefix(digits.size());
    return digits;
}

const utf8proc_uint8_t* utf8_units(std::string_view text) {
    return reinterpret_cast<const utf8proc_uint8_t*>(std::to_address(text.begin()));
}

/// A number without its sign and without the marks between its groups of digits, if those are in their places.
std::optional<std::string> ungrouped(std::string_view text, char decimal_mark) {
    std::string plain(take_digits(text));
    const char mark = other_mark(decimal_mark);
    for (const std::string_view separator : {std::string_view(&mark, 1), {" "}, no_break_space, {"\u202f"}, {"'"}}) {
        if (!text.starts_with(separator)) continue;
        if (plain.empty() || plain.size() > 3 || plain[0] == '0') return std::nullopt;
        while (take_prefix(text, separator)) {
            const std::string_view group = take_digits(text);
            if (group.size() != 3) return std::nullopt;
            plain += group;
        }
        break;
    }
    return plain.append(text);
}

}  // namespace

std::string_view without_byte_order_mark(std::string_view text) {
    take_prefix(text, "\ufeff");
    return text;
}

std::string_view take_line(std::string_view& text) {
    const std::string_view line(text.begin(),
                                std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; }));
    text.remove_prefix(line.size());
    take_prefix(text, "\r");
    take_prefix(text, "\n");
    return line;
}

std::string_view trimmed(std::string_view text) {
    for (std::size_t size = 0; size != text.size();) {
        size = text.size();
        for (const std::string_view space : {std::string_view(" "), {"\t"}, no_break_space}) {
            take_prefix(text, space);
            take_suffix(text, space);
        }
    }
    return text;
}

std::string in_quotes(std::string_view text) {
    constexpr std::size_t most_bytes = 60;
    std::string shown = as_valid_utf8(text.substr(0, most_bytes));
    // It would end the message of an exception.
    std::ranges::replace(shown, '\0', '?');
    return "'" + shown + (text.size() > most_bytes ? "...'" : "'");
}

std::string as_valid_utf8(std::string_view text) {
    std::string valid;
    while (!text.empty()) {
        utf8proc_int32_t character = 0;
        const utf8proc_ssize_t size = utf8proc_iterate(utf8_units(text), std::ssize(text), &character);
        valid += size > 0 ? text.substr(0, size) : "\ufffd";
        text.remove_prefix(std::max<utf8proc_ssize_t>(size, 1));
    }
    return valid;
}

std::string folded(std::string_view text) {
    utf8proc_uint8_t* result = nullptr;
    const auto options = static_cast<utf8proc_option_t>(UTF8PROC_COMPOSE | UTF8PROC_CASEFOLD | UTF8PROC_IGNORE);
    const utf8proc_ssize_t size = utf8proc_map(utf8_units(text), std::ssize(text), &result, options);
    const std::unique_ptr<void, void (*)(void*)> owner(result, std::free);
    return size < 0 ? std::string(text) : std::string(reinterpret_cast<const char*>(result), size);
}

std::optional<double> plain_number(std::string_view text, char decimal_mark) {
    if (!text.starts_with("+-")) take_prefix(text, "+");
    const char* end = text.data() + text.size();
    double number = 0;
    const fast_float::parse_options options(fast_float::chars_format::general, decimal_mark);
    const auto [stop, error] = fast_float::from_chars_advanced(end - text.size(), end, number, options);
    return error == std::errc() && stop == end ? std::optional(number) : std::nullopt;
}

std::optional<double> written_number(std::string_view text, char decimal_mark) {
    std::optional<double> number = plain_number(text, decimal_mark);
    if (!number) {
        const bool is_negative = take_prefix(text, "-") || take_prefix(text, "\u2212");
        if (!is_negative) take_prefix(text, "+");
        const std::optional<std::string> digits = ungrouped(text, decimal_mark);
        if (digits) number = plain_number((is_negative ? "-" : "+") + *digits, decimal_mark);
    }
    return number && std::isfinite(*number) ? number : std::nullopt;
}

}  // namespace ferrule::io
