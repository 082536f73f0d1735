#include "base/disk_cache.hpp"

#include <fstream>

#include "base/in_folder.hpp"

namespace ferrule::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

using Cache = InFolder;

TEST_F(Cache, KeepsAnyBytesForAnotherInstance) {
    const fs::path deep = folder.path() / "not" / "yet";
    EXPECT_EQ(DiskCache(deep).find("key"), std::nullopt);
    DiskCache(deep).insert("key", "old");
    DiskCache(deep).insert("key", "a\0\r\n"s);
    DiskCache(deep).insert("", "");
    EXPECT_EQ(DiskCache(deep).find("key"), "a\0\r\n"s);
    EXPECT_EQ(DiskCache(deep).find(""), "");
    EXPECT_EQ(DiskCache(deep).find("ke"), std::nullopt);
}

TEST_F(Cache, MissesAnEntryThatIsCutOrChangedAnywhere) {
    const DiskCache cache(folder.path());
    cache.insert("key", "value");
    const fs::path entry = entries().at(0);
    const std::string whole = read(entry);
    for (std::size_t position = 0; position < whole.size(); ++position) {
        std::string changed = whole;
        changed[position] ^= 1;
        for (const std::string& damaged : {changed, whole.substr(0, position)}) {
            std::ofstream(entry, std::ios::binary) << damaged;
            EXPECT_EQ(cache.find("key"), std::nullopt) << damaged;
        }
    }
    cache.insert("key", "value");
    EXPECT_EQ(cache.find("key"), "value");
}

TEST_F(Cache, OnlyMissesWithoutAFolderThatItCanUse) {
    DiskCache(folder.path()).insert("key", "value");
    const fs::path entry = entries().at(0);
    fs::remove(entry);
    fs::create_directory(entry);
    write(file, "text");
    for (const DiskCache& cache : {DiskCache(), DiskCache(file), DiskCache(folder.path())}) {
        cache.insert("key", "value");
        EXPECT_EQ(cache.find("key"), std::nullopt);
    }
    EXPECT_EQ(read(file), "text");
}

}  // namespace
}  // namespace ferrule::test
