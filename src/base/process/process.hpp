#pragma once

#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <system_error>

// What the project's own programs need of the operating system. It is no part of the library.

namespace ferrule::process {

bool is_terminal(std::FILE* stream);

/// Standard input and output, for bytes that are not text.
std::FILE* binary_input();
std::FILE* binary_output();

/// Why this process may not write to an existing file or folder. Nothing if it may.
std::error_code write_obstacle(const std::filesystem::path& path);

/// The most main memory that this process has held at once.
std::uint64_t peak_memory_bytes();

}  // namespace ferrule::process
