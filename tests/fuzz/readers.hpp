#pragma once

#include <filesystem>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

// Ferrule's own readers of files, as the seeded tests and libFuzzer both drive them.

namespace ferrule::test {

struct Reader {
    std::string name;
    std::string extension;
    bool is_protobuf = false;
    /// Reads a file, and uses what it holds.
    std::function<void(const std::filesystem::path&)> read;
    /// The contents of some valid files. The working folder must be the project's.
    std::function<std::vector<std::string>()> samples;

    /// Reads a file with these contents. False if it was refused with an Error, or for want of memory.
    bool accepts(std::string_view contents) const;
};

const std::vector<Reader>& readers();

}  // namespace ferrule::test
