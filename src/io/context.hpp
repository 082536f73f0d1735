#pragma once

#include <filesystem>
#include <string_view>

#include "base/error.hpp"

namespace ferrule::io {

/// Gives `work()`, and puts "cannot `verb` 'path': " before the message of any Error from it.
template <class Work>
auto on_file(std::string_view verb, const std::filesystem::path& path, Work work) {
    try {
        return work();
    } catch (const Error&) {
        rethrow_with_context(fmt::format("cannot {} '{}'", verb, path.string()));
    }
}

/// The same for reading, where a shape or a size that cannot be right is the file's fault, not the caller's.
template <class Work>
auto decode_file(const std::filesystem::path& path, Work work) {
    return on_file("read", path, [&] {
        try {
            return work();
        } catch (const InvalidArgument& error) {
            throw FileError(error.what());
        }
    });
}

}  // namespace ferrule::io
