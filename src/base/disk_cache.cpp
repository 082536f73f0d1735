#include "base/disk_cache.hpp"

#include <fstream>
#include <sstream>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/hash.hpp"

namespace ferrule {
namespace {

constexpr std::size_t digest_size = 16;

std::string digest(std::string_view text) {
    return fmt::format("{:016x}", hash_text(text));
}

std::string header(std::string_view key) {
    return fmt::format("{}\n{}", key.size(), key);
}

}  // namespace

std::optional<std::string> DiskCache::find(std::string_view key) const {
    if (!folder_) return std::nullopt;
    std::ostringstream contents;
    contents << std::ifstream(*folder_ / digest(key), std::ios::binary).rdbuf();
    const std::string entry = std::move(contents).str();
    const std::string expected = header(key);
    if (entry.size() < expected.size() + digest_size || !entry.starts_with(expected)) return std::nullopt;
    std::string value = entry.substr(expected.size() + digest_size);
    if (entry.compare(expected.size(), digest_size, digest(value)) != 0) return std::nullopt;
    return value;
}

void DiskCache::insert(std::string_view key, std::string_view value) const {
    if (!folder_) return;
    const std::string entry = header(key).append(digest(value)).append(value);
    try {
        std::filesystem::create_directories(*folder_);
        replace_file(*folder_ / digest(key), std::as_bytes(std::span(entry)));
    } catch (const std::runtime_error&) {  // NOLINT(bugprone-empty-catch): an entry that is not kept only costs time.
    }
}

}  // namespace ferrule
