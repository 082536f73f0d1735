#include "base/process/process.hpp"

#include <cerrno>

#include <sys/resource.h>
#include <unistd.h>

namespace ferrule::process {

bool is_terminal(std::FILE* stream) {
    return ::isatty(::fileno(stream)) != 0;
}

// POSIX does not tell text from other bytes.

std::FILE* binary_input() {
    return stdin;
}

std::FILE* binary_output() {
    return stdout;
}

std::error_code write_obstacle(const std::filesystem::path& path) {
    return ::access(path.c_str(), W_OK) == 0 ? std::error_code() : std::error_code(errno, std::generic_category());
}

std::uint64_t peak_memory_bytes() {
    rusage usage{};
    ::getrusage(RUSAGE_SELF, &usage);
    return static_cast<std::uint64_t>(usage.ru_maxrss) * 1024;
}

}  // namespace ferrule::process
