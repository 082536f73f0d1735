#include "base/file.hpp"

#include <csignal>
#include <fstream>

#include <sys/resource.h>
#include <unistd.h>

#include "base/disk_cache.hpp"
#include "support/errors.hpp"
#include "support/temporary_folder.hpp"

namespace ferrule::test {
namespace {

namespace fs = std::filesystem;
using namespace std::string_literals;

class InFolder : public testing::Test {
protected:
    static void write(const fs::path& path, std::string_view text) {
        replace_file(path, std::as_bytes(std::span(text)));
    }
    static std::string read(const fs::path& path) {
        const MappedFile mapped(path);
        return {reinterpret_cast<const char*>(mapped.bytes().data()), mapped.bytes().size()};
    }
    std::vector<fs::path> entries() const { return {fs::directory_iterator(folder.path()), {}}; }

    const TemporaryFolder folder;
    const fs::path file = folder.path() / "file";
};

using ReplaceFile = InFolder;
using Cache = InFolder;

TEST_F(ReplaceFile, KeepsPermissionsAndLeavesNoDraft) {
    write(file, "a longer text");
    fs::permissions(file, fs::perms::owner_all);
    write(file, "short");
    EXPECT_EQ(read(file), "short");
    EXPECT_EQ(fs::status(file).permissions(), fs::perms::owner_all);
    write(file, "");
    EXPECT_EQ(read(file), "");
    EXPECT_THAT(entries(), testing::ElementsAre(file));
}

TEST_F(ReplaceFile, FollowsLinksEvenToAFileThatIsNotThereYet) {
    const fs::path link = folder.path() / "link";
    fs::create_symlink("file", folder.path() / "middle");
    fs::create_symlink("middle", link);
    for (const char* text : {"first", "second"}) {
        write(link, text);
        EXPECT_TRUE(fs::is_symlink(link));
        EXPECT_EQ(read(file), text);
    }
}

TEST_F(ReplaceFile, NamesThePathAndTheCause) {
    EXPECT_ERROR(FileError, "cannot write '" + (file / "x").string() + "': No such file", write(file / "x", "text"));
    EXPECT_ERROR(FileError, "Is a directory", write(folder.path(), "text"));
    fs::create_symlink("file", file);
    EXPECT_ERROR(FileError, "symbolic link", write(file, "text"));
    EXPECT_TRUE(fs::is_symlink(file));
}

TEST_F(ReplaceFile, LeavesAProtectedFileAlone) {
    if (::geteuid() == 0) GTEST_SKIP() << "no file is protected from root";
    write(file, "old");
    fs::permissions(file, fs::perms::owner_read);
    EXPECT_ERROR(FileError, "Permission denied", write(file, "new"));
    EXPECT_EQ(read(file), "old");
}

TEST_F(ReplaceFile, KeepsTheOldContentsIfTheNewOnesDoNotFit) {
    write(file, "old");
    rlimit usual{};
    ASSERT_EQ(::getrlimit(RLIMIT_FSIZE, &usual), 0);
    const rlimit tight{4096, usual.rlim_max};
    const auto handler = std::signal(SIGXFSZ, SIG_IGN);
    ::setrlimit(RLIMIT_FSIZE, &tight);
    EXPECT_ERROR(FileError, "File too large", write(file, std::string(5000, 'x')));
    ::setrlimit(RLIMIT_FSIZE, &usual);
    std::signal(SIGXFSZ, handler);
    EXPECT_EQ(read(file), "old");
    EXPECT_THAT(entries(), testing::ElementsAre(file));
}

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
