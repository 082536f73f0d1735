#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <gtest/gtest.h>

#include "base/file.hpp"
#include "support/temporary_folder.hpp"

namespace ferrule::test {

class InFolder : public testing::Test {
protected:
    static void write(const std::filesystem::path& path, std::string_view text) {
        replace_file(path, std::as_bytes(std::span(text)));
    }
    static std::string read(const std::filesystem::path& path) {
        const MappedFile mapped(path);
        return {reinterpret_cast<const char*>(mapped.bytes().data()), mapped.bytes().size()};
    }
    std::vector<std::filesystem::path> entries() const {
        return {std::filesystem::directory_iterator(folder.path()), {}};
    }

    const TemporaryFolder folder;
    const std::filesystem::path file = folder.path() / "file";
};

}  // namespace ferrule::test
