#pragma once

#include "backends/vulkan/context.hpp"

namespace ferrule::vulkan {

/// Numbered readings of the device's clock. They must be reset before they are written.
class Timestamps {
public:
    Timestamps(const Context& context, std::uint32_t count);

    /// It must outlast the commands that use it.
    const Owned<VkQueryPool>& pool() const { return pool_; }

    void record_reset(VkCommandBuffer commands) const;
    /// The same at once, for a queue that only copies. An adopted device may lack the feature.
    void reset() const;
    /// Reads the clock when all earlier commands have ended.
    void record_write(VkCommandBuffer commands, std::uint32_t number) const;

    /// The commands that write it have been submitted. Blocks until they have run.
    std::uint64_t ticks(std::uint32_t number) const;
    /// The clock may have wrapped around once.
    double seconds_between(std::uint64_t earlier, std::uint64_t later) const;

private:
    /// The pool keeps it alive.
    const Context& context_;
    std::uint32_t count_;
    Owned<VkQueryPool> pool_;
};

}  // namespace ferrule::vulkan
