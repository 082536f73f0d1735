#include "base/file.hpp"

#include <cerrno>
#include <random>
#include <system_error>

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.hpp"
#include "base/limits.hpp"

namespace ferrule {
namespace {

namespace fs = std::filesystem;

/// An open file whose failures all read "cannot `verb` 'name': cause".
class Descriptor {
public:
    Descriptor(const fs::path& path, int flags, std::string_view verb, const fs::path& name)
        : failure_(fmt::format("cannot {} '{}'", verb, name.string())),
          number_(::open(path.c_str(), flags | O_CLOEXEC, 0666)) {
        check(number_ >= 0);
    }
    Descriptor(const Descriptor&) = delete;
    Descriptor& operator=(const Descriptor&) = delete;
    ~Descriptor() { ::close(number_); }

    int number() const { return number_; }

    void check(bool succeeded) const {
        if (!succeeded) fail<FileError>("{}: {}", failure_, std::generic_category().message(errno));
    }

    void write(std::span<const std::byte> bytes) const {
        while (!bytes.empty()) {
            const ssize_t written = ::write(number_, bytes.data(), bytes.size());
            check(written >= 0 || errno == EINTR);
            if (written > 0) bytes = bytes.subspan(static_cast<std::size_t>(written));
        }
    }

private:
    std::string failure_;
    int number_;
};

/// Where a path's links end, whether or not a file is there. They must not form a loop.
fs::path follow_links(fs::path path) {
    for (std::error_code is_no_link;;) {
        const fs::path next = fs::read_symlink(path, is_no_link);
        if (is_no_link) return path;
        path = path.parent_path() / next;
    }
}

}  // namespace

MappedFile::MappedFile(const fs::path& path) {
    const Descriptor file(path, O_RDONLY | O_NONBLOCK, "read", path);
    struct stat status{};
    file.check(::fstat(file.number(), &status) == 0);
    require<FileError>(S_ISREG(status.st_mode), "cannot read '{}': it is not an ordinary file", path.string());
    if (status.st_size == 0) return;
    const auto size = static_cast<std::size_t>(status.st_size);
    require<Unsupported>(size <= limits::file_bytes, "cannot read '{}': it is past the limit of {} bytes",
                         path.string(), limits::file_bytes);
    void* data = ::mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.number(), 0);
    file.check(data != MAP_FAILED);
    bytes_ = {static_cast<std::byte*>(data), size};
}

MappedFile::~MappedFile() {
    if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
}

void replace_file(const fs::path& path, std::span<const std::byte> contents) {
    struct stat old{};
    const bool exists = ::stat(path.c_str(), &old) == 0;
    if (exists || errno != ENOENT) {
        // A rename would not stop at a protected file or a loop of links, but opening does.
        const Descriptor present(path, O_WRONLY, "write", path);
        if (!S_ISREG(old.st_mode)) {
            present.write(contents);
            return;
        }
    }
    // The draft lies beside the target because a rename is atomic only within one file system.
    const fs::path target = follow_links(path);
    const fs::path draft = target.parent_path() / fmt::format(".ferrule-{:08x}.part", std::random_device()());
    const Descriptor file(draft, O_WRONLY | O_CREAT | O_EXCL, "write", path);
    try {
        file.write(contents);
        if (exists) file.check(::fchmod(file.number(), old.st_mode) == 0 && ::fsync(file.number()) == 0);
        file.check(::rename(draft.c_str(), target.c_str()) == 0);
    } catch (...) {
        ::unlink(draft.c_str());
        throw;
    }
}

}  // namespace ferrule
