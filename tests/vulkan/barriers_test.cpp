#include "backends/vulkan/barriers.hpp"

#include <random>
#include <utility>

#include <gmock/gmock.h>

namespace ferrule::vulkan {
namespace {

using device::Range;
using device::Step;

class Kernels final : public device::Executable {
public:
    explicit Kernels(std::size_t count) : count_(count) {}
    std::size_t kernel_count() const override { return count_; }

private:
    std::size_t count_;
};

Step step(std::vector<Range> arguments, std::size_t kernels = 1, Range workspace = {}) {
    return {std::make_shared<Kernels>(kernels), std::move(arguments), workspace};
}

Range reads(std::size_t offset, std::size_t bytes, std::size_t binding = 0) {
    return {binding, offset, bytes, false};
}

Range writes(std::size_t offset, std::size_t bytes, std::size_t binding = 0) {
    return {binding, offset, bytes, true};
}

std::vector<bool> barriers(const std::vector<Step>& steps) {
    std::vector<bool> found;
    for (const Launch& launch : place_barriers(steps)) found.push_back(launch.after_barrier);
    return found;
}

TEST(VulkanBarriers, SeparateOnlyStepsThatConflict) {
    using testing::ElementsAre;
    EXPECT_THAT(barriers({step({writes(0, 8)}), step({reads(7, 8)})}), ElementsAre(false, true));
    EXPECT_THAT(barriers({step({reads(0, 8)}), step({writes(7, 8)})}), ElementsAre(false, true));
    EXPECT_THAT(barriers({step({writes(0, 8)}), step({writes(8, 8)}), step({writes(0, 8, 1)}), step({reads(4, 0)})}),
                testing::Each(false));
    EXPECT_THAT(barriers({step({writes(0, 8)}), step({reads(0, 8)}), step({reads(0, 8)})}),
                ElementsAre(false, true, false));
    EXPECT_THAT(barriers({step({writes(0, 8)}), step({writes(8, 8)}), step({reads(0, 8)})}),
                ElementsAre(false, false, true));
    EXPECT_THAT(barriers({step({writes(0, 8)}), step({}, 2, writes(8, 8)), step({reads(0, 8)})}),
                ElementsAre(false, false, true, false));
}

TEST(VulkanBarriers, AreAllNeededAndEnough) {
    std::mt19937 engine(1);
    const auto range = [&](bool written) { return Range{engine() % 3, engine() % 200, engine() % 24, written}; };
    std::size_t removed = 0;
    for (int plan = 0; plan < 100; ++plan) {
        std::vector<Step> steps;
        for (int i = 0; i < 25; ++i) {
            steps.push_back(engine() % 6 == 0 ? step({range(false), range(true)}, 3, writes(300 + (engine() % 40), 8))
                                              : step({range(false), range(false), range(true)}));
        }
        std::vector<Launch> launches = place_barriers(steps);
        ASSERT_FALSE(find_race(steps, launches));
        for (std::size_t i = 0; i < launches.size(); ++i) {
            if (!std::exchange(launches[i].after_barrier, false)) continue;
            const std::optional<Race> race = find_race(steps, launches);
            ASSERT_TRUE(race && race->first < i && i <= race->second) << "barrier " << i << " of plan " << plan;
            launches[i].after_barrier = true;
            ++removed;
        }
    }
    EXPECT_GT(removed, 1000);
}

}  // namespace
}  // namespace ferrule::vulkan
