#include "backends/vulkan/table.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/math.hpp"

namespace ferrule::vulkan {
namespace {

Row make_row(const device::Step& step, const Launch& launch, std::size_t offset) {
    const std::map<int, std::size_t>& scratch = executable_of(step).scratch_offsets;
    Row row{launch, &executable_of(step).dispatches[launch.kernel], static_cast<std::uint32_t>(offset)};
    for (const kernel::SlotUse& use : row.dispatch->source->slots) {
        const int slot = use.slot;
        row.ranges.push_back(scratch.contains(slot) ? step.workspace : step.arguments.at(slot));
        if (scratch.contains(slot)) row.ranges.back().offset += scratch.at(slot);
    }
    return row;
}

}  // namespace

Table::Table(std::span<const device::Step> steps, const Context& context, const PipelineFactory& pipelines)
    : context_(context.shared_from_this()), set_layout_(pipelines.set_layout()) {
    const std::vector<Launch> launches = place_barriers(steps);
    if (const std::optional<Race> race = context.is_checked() ? find_race(steps, launches) : std::nullopt) {
        fail<DeviceError>("no barrier separates steps {} and {}", launches[race->first].step,
                          launches[race->second].step);
    }
    for (const Launch& launch : launches) {
        rows_.push_back(make_row(steps[launch.step], launch, end_));
        const std::size_t bytes = round_up(rows_.back().ranges.size() * sizeof(VkDeviceAddress), 16);
        widest_ = std::max(widest_, bytes);
        end_ += round_up(bytes, device::alignment);
    }
}

void Table::place_at(const Place& place) {
    place_ = place;
    const VolkDeviceTable& vk = context_->vk();
    const VkDescriptorPoolSize size{VK_DESCRIPTOR_TYPE_UNIFORM_BUFFER_DYNAMIC, 1};
    pool_ =
        context_->create(vk.vkCreateDescriptorPool, vk.vkDestroyDescriptorPool,
                         {VK_STRUCTURE_TYPE_DESCRIPTOR_POOL_CREATE_INFO, nullptr, 0, 1, 1, &size}, "recording a plan");
    VkDescriptorSetLayout const layout = set_layout_.get();
    const VkDescriptorSetAllocateInfo set{VK_STRUCTURE_TYPE_DESCRIPTOR_SET_ALLOCATE_INFO, nullptr, pool_.get(), 1,
                                          &layout};
    check(vk.vkAllocateDescriptorSets(context_->device(), &set, &set_), "recording a plan");
    const VkDescriptorBufferInfo window{place.buffer, place.offset, widest_};
    const VkWriteDescriptorSet write{.sType = VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET,
                                     .dstSet = set_,
                                     .descriptorCount = 1,
                                     .descriptorType = size.type,
                                     .pBufferInfo = &window};
    vk.vkUpdateDescriptorSets(context_->device(), 1, &write, 0, nullptr);
}

void Table::record_update(VkCommandBuffer commands, const Row& row, std::span<const VkDeviceAddress> addresses) const {
    record_write(*context_, commands, place_.buffer, place_.offset + row.offset, std::as_bytes(addresses));
}

void Table::record_bind(VkCommandBuffer commands, const Row& row) const {
    const VolkDeviceTable& vk = context_->vk();
    vk.vkCmdBindPipeline(commands, VK_PIPELINE_BIND_POINT_COMPUTE, row.dispatch->pipeline.get());
    vk.vkCmdBindDescriptorSets(commands, VK_PIPELINE_BIND_POINT_COMPUTE, row.dispatch->layout.get(), 0, 1, &set_, 1,
                               &row.offset);
}

void Table::record_dispatch(VkCommandBuffer commands, const Row& row, std::int64_t first, std::int64_t count) const {
    const VolkDeviceTable& vk = context_->vk();
    const auto first_group = static_cast<std::uint32_t>(first);
    vk.vkCmdPushConstants(commands, row.dispatch->layout.get(), VK_SHADER_STAGE_COMPUTE_BIT, 0, sizeof first_group,
                          &first_group);
    vk.vkCmdDispatch(commands, static_cast<std::uint32_t>(count), 1, 1);
}

void Table::record_barrier(VkCommandBuffer commands) const {
    constexpr VkPipelineStageFlags stage = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT;
    const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_SHADER_WRITE_BIT,
                                  VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_SHADER_WRITE_BIT};
    context_->vk().vkCmdPipelineBarrier(commands, stage, stage, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

}  // namespace ferrule::vulkan
