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

}  // namespace ferrule::io
