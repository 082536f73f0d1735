#pragma once

#include <utility>

#include <fmt/core.h>

#include "ferrule/error.hpp"

namespace ferrule {

template <class E = InvalidArgument, class... Args>
[[noreturn]] void fail(fmt::format_string<Args...> message, Args&&... args) {
    throw E(fmt::format(message, std::forward<Args>(args)...));
}

/// The arguments are evaluated even when the condition holds: where one is costly, test and call `fail` instead.
template <class E = InvalidArgument, class... Args>
void require(bool condition, fmt::format_string<Args...> message, Args&&... args) {
    if (!condition) fail<E>(message, std::forward<Args>(args)...);
}

/// Inside a `catch (const Error&)`: throws an error of the same class with "`context`: " before its message.
[[noreturn]] void rethrow_with_context(std::string_view context);

}  // namespace ferrule
