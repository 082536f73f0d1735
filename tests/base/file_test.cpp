#include "base/file.hpp"

#include <csignal>

#include <sys/resource.h>
#include <unistd.h>

#include "base/in_folder.hpp"
#include "support/errors.hpp"

namespace ferrule::test {
namespace {

namespace fs = std::filesystem;

using ReplaceFile = InFolder;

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

}  // namespace
}  // namespace ferrule::test
