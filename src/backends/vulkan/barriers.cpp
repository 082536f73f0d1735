#include "backends/vulkan/barriers.hpp"

#include <algorithm>
#include <tuple>

namespace ferrule::vulkan {
namespace {

/// Bytes that one launch touches in the stretch between two barriers.
struct Touch {
    std::size_t stretch;
    device::Range range;
    std::size_t launch;
};

std::vector<Touch> list_touches(std::span<const device::Step> steps, std::span<const Launch> launches) {
    std::vector<Touch> touches;
    std::size_t stretch = 0;
    for (std::size_t i = 0; i < launches.size(); ++i) {
        const device::Step& step = steps[launches[i].step];
        if (launches[i].after_barrier) ++stretch;
        for (const device::Range& range : step.arguments) touches.push_back({stretch, range, i});
        touches.push_back({stretch, step.workspace, i});
        touches.back().range.written = true;
    }
    std::erase_if(touches, [](const Touch& touch) { return touch.range.bytes == 0; });
    return touches;
}

}  // namespace

std::vector<Launch> place_barriers(std::span<const device::Step> steps) {
    std::vector<Launch> launches;
    std::size_t oldest_running = 0;
    for (std::size_t i = 0; i < steps.size(); ++i) {
        const bool waits = std::ranges::any_of(steps.subspan(oldest_running, i - oldest_running),
                                               [&](const device::Step& other) { return conflict(other, steps[i]); });
        for (std::size_t kernel = 0; kernel < steps[i].executable->kernel_count(); ++kernel) {
            launches.push_back({i, kernel, waits || kernel > 0});
            if (launches.back().after_barrier) oldest_running = i;
        }
    }
    return launches;
}

std::optional<Race> find_race(std::span<const device::Step> steps, std::span<const Launch> launches) {
    std::vector<Touch> touches = list_touches(steps, launches);
    const auto start = [](const Touch& touch) {
        return std::tuple(touch.stretch, touch.range.binding, touch.range.offset);
    };
    std::ranges::sort(touches, {}, start);
    for (auto a = touches.begin(); a != touches.end(); ++a) {
        const std::tuple end(a->stretch, a->range.binding, a->range.offset + a->range.bytes);
        for (auto b = a + 1; b != touches.end() && start(*b) < end; ++b) {
            if (a->launch == b->launch || !(a->range.written || b->range.written)) continue;
            return Race{std::min(a->launch, b->launch), std::max(a->launch, b->launch)};
        }
    }
    return std::nullopt;
}

}  // namespace ferrule::vulkan
