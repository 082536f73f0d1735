#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <ferrule/error.hpp>
#include <ferrule/graph.hpp>
#include <fmt/core.h>

namespace ferrule::cli {

template <class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
    throw Error(fmt::format(message, std::forward<Args>(args)...));
}

/// Takes a terminal back to the start of an empty line.
inline constexpr const char* clear_line = "\r\x1b[K";

/// Prints a message to standard error.
void complain(std::string_view message);

/// The text with its control characters spelled out, so that a name from a model cannot steer the terminal.
std::string printable(std::string_view text);

std::string comma_separated(const std::vector<std::string>& items);

/// Such as "1.5 MiB".
std::string format_bytes(std::size_t bytes);

/// Such as "f32 [batch, 3]".
std::string describe(const Port& port);

/// Prints rows of cells in aligned columns, each cell made printable.
void print_table(const std::vector<std::vector<std::string>>& rows);

}  // namespace ferrule::cli
