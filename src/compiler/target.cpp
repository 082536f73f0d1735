#include "compiler/target.hpp"

#include <algorithm>

namespace ferrule::compiler {

bool is_taken(const Target& target, const std::function<bool(device::Provider&)>& takes) {
    const std::vector<std::string>& preferred = target.options.preferred_providers;
    return std::ranges::any_of(target.providers, [&](const NamedProvider& entry) {
        return (preferred.empty() || std::ranges::count(preferred, entry.name) > 0) && takes(*entry.provider);
    });
}

}  // namespace ferrule::compiler
