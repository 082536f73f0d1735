#include "backends/vulkan/timestamps.hpp"

namespace ferrule::vulkan {

Timestamps::Timestamps(const Context& context, std::uint32_t count)
    : context_(context),
      count_(count),
      pool_(context.create(context.vk().vkCreateQueryPool, context.vk().vkDestroyQueryPool,
                           {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0, VK_QUERY_TYPE_TIMESTAMP, count},
                           "making a timer")) {}

void Timestamps::record_reset(VkCommandBuffer commands) const {
    context_.vk().vkCmdResetQueryPool(commands, pool_.get(), 0, count_);
}

void Timestamps::reset() const {
    context_.vk().vkResetQueryPool(context_.device(), pool_.get(), 0, count_);
}

void Timestamps::record_write(VkCommandBuffer commands, std::uint32_t number) const {
    context_.vk().vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, pool_.get(), number);
}

std::uint64_t Timestamps::ticks(std::uint32_t number) const {
    std::uint64_t value = 0;
    check(context_.vk().vkGetQueryPoolResults(context_.device(), pool_.get(), number, 1, sizeof value, &value,
                                              sizeof value, VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
          "reading a timer");
    return value;
}

double Timestamps::seconds_between(std::uint64_t earlier, std::uint64_t later) const {
    const Hardware& hardware = context_.hardware();
    const std::uint64_t valid = ~std::uint64_t{0} >> (64 - hardware.timestamp_bits);
    return static_cast<double>((later - earlier) & valid) * hardware.timestamp_seconds;
}

}  // namespace ferrule::vulkan
