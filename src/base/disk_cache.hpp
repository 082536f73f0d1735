#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <string_view>

namespace ferrule {

/// Results that are slow to make, kept between processes. An entry holds its whole key and a checksum, so a damaged,
/// read-only or concurrently written folder only ever causes a miss. Any thread may use it.
class DiskCache {
public:
    /// Without a folder, nothing is kept.
    explicit DiskCache(std::optional<std::filesystem::path> folder = std::nullopt) : folder_(std::move(folder)) {}

    /// The key must name everything that the value depends on, versions of tools included.
    std::optional<std::string> find(std::string_view key) const;
    void insert(std::string_view key, std::string_view value) const;

private:
    std::optional<std::filesystem::path> folder_;
};

}  // namespace ferrule
