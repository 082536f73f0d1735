#include "text.hpp"

#include <algorithm>
#include <cstdio>

namespace ferrule::cli {

void complain(std::string_view message) {
    std::fputs(fmt::format("ferrule: {}\n", printable(message)).c_str(), stderr);
}

std::string printable(std::string_view text) {
    std::string result;
    for (const char letter : text) {
        const auto code = static_cast<unsigned char>(letter);
        result += code < ' ' || code == 0x7f ? fmt::format("\\x{:02x}", code) : std::string(1, letter);
    }
    return result;
}

std::string comma_separated(const std::vector<std::string>& items) {
    std::string text;
    for (const std::string& item : items) text.append(&item == items.data() ? "" : ", ").append(item);
    return text;
}

std::string format_bytes(std::size_t bytes) {
    if (bytes < 1024) return fmt::format("{} B", bytes);
    double amount = static_cast<double>(bytes) / 1024;
    std::string_view prefixes = "KMGT";
    for (; amount >= 1024 && prefixes.size() > 1; amount /= 1024) prefixes.remove_prefix(1);
    return fmt::format("{:.1f} {}iB", amount, prefixes.front());
}

std::string describe(const Port& port) {
    return fmt::format("{} {}", to_string(port.dtype), to_string(port.shape));
}

void print_table(const std::vector<std::vector<std::string>>& rows) {
    std::vector<std::size_t> widths;
    for (const auto& row : rows) {
        widths.resize(std::max(widths.size(), row.size()));
        for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], printable(row[i]).size());
    }
    for (const auto& row : rows) {
        std::string line;
        for (std::size_t i = 0; i < row.size(); ++i) line += fmt::format("{:{}}", printable(row[i]), widths[i] + 2);
        fmt::print("{}\n", line.substr(0, line.find_last_not_of(' ') + 1));
    }
}

}  // namespace ferrule::cli
