#include "backends/vulkan/switches.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"

namespace ferrule::vulkan {

bool is_on(Switch which) {
    static constexpr std::array names{"validate",   "minimum-limits", "every-candidate",   "no-int64",
                                      "no-float16", "no-float64",     "no-narrow-storage", "no-cooperative-matrix",
                                      "copy-lanes", "graphics-queue"};
    std::istringstream words(environment_variable("FERRULE_VULKAN_TEST").value_or(""));
    bool found = false;
    for (std::string word; words >> word;) {
        if (std::ranges::find(names, word) == names.end()) {
            fail<DeviceError>("FERRULE_VULKAN_TEST holds '{}'; its words are {}", word, join(names, ", "));
        }
        found |= word == names.at(static_cast<std::size_t>(which));
    }
    return found;
}

}  // namespace ferrule::vulkan
