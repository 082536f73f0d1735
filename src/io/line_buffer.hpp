#pragma once

#include <cstddef>
#include <filesystem>
#include <fstream>
#include <string_view>
#include <vector>

namespace ferrule::io {

/// A window of whole lines that moves through a file. Its errors are FileErrors that leave the path to the caller.
class LineBuffer {
public:
    LineBuffer(const std::filesystem::path& path, std::size_t capacity);

    /// Reads as much as fits, and gives the lines that are not consumed yet. Each has its line end, the last one too.
    /// It is empty only at the end of the file.
    std::string_view fill();
    void consume(std::size_t bytes) { begin_ += bytes; }
    /// Starts again at a byte of the file.
    void seek(std::size_t position);

private:
    std::ifstream file_;
    std::vector<char> buffer_;
    std::size_t begin_ = 0;
    std::size_t end_ = 0;
};

}  // namespace ferrule::io
