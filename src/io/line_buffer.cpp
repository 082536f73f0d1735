#include "io/line_buffer.hpp"

#include <cerrno>
#include <cstring>
#include <system_error>

#include "base/error.hpp"

namespace ferrule::io {

LineBuffer::LineBuffer(const std::filesystem::path& path, std::size_t capacity)
    : file_(path, std::ios::binary), buffer_(capacity) {
    if (!file_) throw FileError(std::generic_category().message(errno));
}

std::string_view LineBuffer::fill() {
    std::memmove(buffer_.data(), buffer_.data() + begin_, end_ - begin_);
    end_ -= std::exchange(begin_, 0);
    if (!file_.eof()) {
        file_.read(buffer_.data() + end_, static_cast<std::streamsize>(buffer_.size() - end_));
        if (file_.bad()) throw FileError(std::generic_category().message(errno));
        end_ += file_.gcount();
        // A read that meets the end of the file leaves room.
        if (file_.eof() && end_ > 0 && buffer_[end_ - 1] != '\n') buffer_[end_++] = '\n';
    }
    std::string_view text(buffer_.data(), end_);
    if (file_.eof()) return text;
    // Its LF may be still to come.
    if (text.ends_with('\r')) text.remove_suffix(1);
    const std::size_t last = text.find_last_of("\r\n");
    require<FileError>(last != std::string_view::npos, "it has a line of more than {} bytes", text.size());
    return text.substr(0, last + 1);
}

void LineBuffer::seek(std::size_t position) {
    file_.clear();
    require<FileError>(!file_.seekg(static_cast<std::streamoff>(position)).fail(),
                       "it must be read more than once, which a pipe does not allow");
    begin_ = end_ = 0;
}

}  // namespace ferrule::io
