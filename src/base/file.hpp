#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

namespace ferrule {

/// A whole file, mapped read-only.
class MappedFile {
public:
    /// Throws FileError with the path and the cause.
    explicit MappedFile(const std::filesystem::path& path);
    MappedFile(const MappedFile&) = delete;
    MappedFile& operator=(const MappedFile&) = delete;
    ~MappedFile();

    std::span<const std::byte> bytes() const { return bytes_; }

private:
    std::span<std::byte> bytes_;
};

/// Gives a file new contents, or on any failure leaves it as it was and throws FileError. A link is followed, and a
/// pipe or terminal is simply written to.
void replace_file(const std::filesystem::path& path, std::span<const std::byte> contents);

}  // namespace ferrule
