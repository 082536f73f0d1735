#pragma once

#include <string>
#include <string_view>

namespace ferrule {

/// `describe(item)` for each item, with `separator` between them.
template <class Range, class Describe>
std::string join(const Range& items, std::string_view separator, Describe describe) {
    std::string text;
    std::string_view between;
    for (const auto& item : items) {
        text.append(between).append(describe(item));
        between = separator;
    }
    return text;
}

/// Strings or numbers, with `separator` between them.
template <class Range>
std::string join(const Range& items, std::string_view separator) {
    return join(items, separator, [](const auto& item) {
        if constexpr (std::is_arithmetic_v<std::remove_cvref_t<decltype(item)>>) {
            return std::to_string(item);
        } else {
            return std::string_view(item);
        }
    });
}

}  // namespace ferrule
