#pragma once

#include "backends/vulkan/barriers.hpp"
#include "backends/vulkan/memory.hpp"
#include "backends/vulkan/pipeline.hpp"

namespace ferrule::vulkan {

/// One dispatch, and its part of the table in which shaders find their addresses.
struct Row {
    Launch launch;
    /// It belongs to the step's executable.
    const Dispatch* dispatch = nullptr;
    /// In bytes from the start of the table.
    std::uint32_t offset = 0;
    /// One for each of the dispatch's slots.
    std::vector<device::Range> ranges{};
};

inline const Executable& executable_of(const device::Step& step) {
    return static_cast<const Executable&>(*step.executable);
}

/// The dispatches of some steps, and the descriptor through which they read their table.
class Table {
public:
    /// The steps' executables outlive it. Throws DeviceError if the context checks barriers and finds one missing.
    Table(std::span<const device::Step> steps, const Context& context, const PipelineFactory& pipelines);

    std::span<const Row> rows() const { return rows_; }
    std::size_t bytes() const { return end_ + widest_; }
    /// Says, once, where the table's `bytes` are.
    void place_at(const Place& place);

    /// Writes addresses from a row's first on.
    void record_update(VkCommandBuffer commands, const Row& row, std::span<const VkDeviceAddress> addresses) const;
    void record_bind(VkCommandBuffer commands, const Row& row) const;
    /// Runs `count` groups of the row that is bound, which is no more than the device takes at once.
    void record_dispatch(VkCommandBuffer commands, const Row& row, std::int64_t first, std::int64_t count) const;
    /// Later dispatches wait for earlier ones.
    void record_barrier(VkCommandBuffer commands) const;

private:
    std::shared_ptr<const Context> context_;
    std::vector<Row> rows_;
    std::size_t end_ = 0;
    std::size_t widest_ = 16;
    Place place_{};
    Owned<VkDescriptorSetLayout> set_layout_;
    Owned<VkDescriptorPool> pool_;
    VkDescriptorSet set_{};
};

}  // namespace ferrule::vulkan
