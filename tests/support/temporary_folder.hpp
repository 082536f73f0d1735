#pragma once

#include <filesystem>
#include <random>
#include <string>

namespace ferrule::test {

/// A new, empty folder that is removed with this object.
class TemporaryFolder {
public:
    TemporaryFolder() { std::filesystem::create_directory(path_); }
    TemporaryFolder(const TemporaryFolder&) = delete;
    TemporaryFolder& operator=(const TemporaryFolder&) = delete;
    ~TemporaryFolder() {
        std::error_code ignored;
        std::filesystem::remove_all(path_, ignored);
    }

    const std::filesystem::path& path() const { return path_; }

private:
    std::filesystem::path path_ =
        std::filesystem::temp_directory_path() / ("ferrule-test-" + std::to_string(std::random_device()()));
};

}  // namespace ferrule::test
