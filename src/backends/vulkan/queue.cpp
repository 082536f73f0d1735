#include "backends/vulkan/queue.hpp"

#include <algorithm>
#include <array>
#include <limits>

namespace ferrule::vulkan {
namespace {

/// A host that runs further ahead of the device than this many one-off command buffers waits for it.
constexpr std::size_t max_commands_in_flight = 256;

/// All that a queue which only copies can wait for.
void record_copy_barrier(const Context& context, VkCommandBuffer commands) {
    const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_TRANSFER_WRITE_BIT,
                                  VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_TRANSFER_WRITE_BIT};
    context.vk().vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_TRANSFER_BIT, 0, 1,
                                      &barrier, 0, nullptr, 0, nullptr);
}

}  // namespace

Queue::Queue(std::shared_ptr<const Context> context, device::Lane lane)
    : context_(std::move(context)),
      lane_(lane),
      pool_(create_command_pool(
          *context_, VK_COMMAND_POOL_CREATE_TRANSIENT_BIT | VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT, lane)) {
    used_.reserve(max_commands_in_flight + 1);
    const VolkDeviceTable& vk = context_->vk();
    const VkSemaphoreTypeCreateInfo type{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_TYPE_CREATE_INFO,
                                         .semaphoreType = VK_SEMAPHORE_TYPE_TIMELINE};
    timeline_ = context_->create(vk.vkCreateSemaphore, vk.vkDestroySemaphore,
                                 {VK_STRUCTURE_TYPE_SEMAPHORE_CREATE_INFO, &type}, "making a semaphore");
}

Queue::~Queue() {
    // It fails only on a lost device, which runs nothing.
    block_until(submitted_);
}

Ticket Queue::reached() const {
    Ticket value = 0;
    check(context_->vk().vkGetSemaphoreCounterValue(context_->device(), timeline_.get(), &value), "running work");
    return value;
}

VkResult Queue::block_until(Ticket ticket, std::chrono::nanoseconds timeout) const {
    VkSemaphore const semaphore = timeline_.get();
    const VkSemaphoreWaitInfo info{.sType = VK_STRUCTURE_TYPE_SEMAPHORE_WAIT_INFO,
                                   .semaphoreCount = 1,
                                   .pSemaphores = &semaphore,
                                   .pValues = &ticket};
    return context_->vk().vkWaitSemaphores(
        context_->device(), &info,
        timeout == std::chrono::nanoseconds::max() ? std::numeric_limits<std::uint64_t>::max() : timeout.count());
}

void Queue::collect() {
    if (retired_.empty()) return;
    const Ticket done = reached();
    while (!retired_.empty() && retired_.front().first <= done) retired_.pop_front();
}

VkCommandBuffer Queue::record(const Commands& commands) {
    VkCommandBuffer buffer{};
    if (used_.size() >= max_commands_in_flight || (!used_.empty() && used_.front().first <= reached())) {
        check(block_until(std::min(used_.front().first, submitted_)), "running work");
        buffer = used_.front().second;
        used_.erase(used_.begin());
    } else {
        buffer = allocate_commands(*context_, pool_.get());
    }
    used_.emplace_back(submitted_ + 1, buffer);
    begin_commands(*context_, buffer, VK_COMMAND_BUFFER_USAGE_ONE_TIME_SUBMIT_BIT);
    (lane_ == device::Lane::work ? record_full_barrier : record_copy_barrier)(*context_, buffer);
    commands(buffer);
    check(context_->vk().vkEndCommandBuffer(buffer), "recording commands");
    return buffer;
}

Ticket Queue::submit(const Commands& before, VkCommandBuffer recorded, const Commands& after) {
    const std::scoped_lock lock(mutex_);
    collect();
    std::array<VkCommandBuffer, 3> buffers{};
    std::uint32_t count = 0;
    if (before) buffers.at(count++) = record(before);
    if (recorded != nullptr) buffers.at(count++) = recorded;
    if (after) buffers.at(count++) = record(after);
    return send(std::span(buffers).first(count));
}

/// A semaphore's wait also holds back all later submissions to its queue.
Ticket Queue::send(std::span<const VkCommandBuffer> buffers) {
    std::array<VkSemaphore, 3> awaited{};
    std::array<Ticket, 3> values{};
    std::array<VkPipelineStageFlags, 3> stages{};
    stages.fill(VK_PIPELINE_STAGE_ALL_COMMANDS_BIT);
    std::uint32_t waits = 0;
    for (const Debt& debt : debts_) {
        if (debt.ticket == debt.paid) continue;
        awaited.at(waits) = debt.semaphore.get();
        values.at(waits++) = debt.ticket;
    }
    const Ticket ticket = submitted_ + 1;
    VkSemaphore const semaphore = timeline_.get();
    const VkTimelineSemaphoreSubmitInfo timelines{.sType = VK_STRUCTURE_TYPE_TIMELINE_SEMAPHORE_SUBMIT_INFO,
                                                  .waitSemaphoreValueCount = waits,
                                                  .pWaitSemaphoreValues = values.data(),
                                                  .signalSemaphoreValueCount = 1,
                                                  .pSignalSemaphoreValues = &ticket};
    const VkSubmitInfo info{.sType = VK_STRUCTURE_TYPE_SUBMIT_INFO,
                            .pNext = &timelines,
                            .waitSemaphoreCount = waits,
                            .pWaitSemaphores = awaited.data(),
                            .pWaitDstStageMask = stages.data(),
                            .commandBufferCount = static_cast<std::uint32_t>(buffers.size()),
                            .pCommandBuffers = buffers.data(),
                            .signalSemaphoreCount = 1,
                            .pSignalSemaphores = &semaphore};
    const VkResult result = context_->submit(lane_, info);
    if (result == VK_SUCCESS) {
        submitted_ = ticket;
        for (Debt& debt : debts_) debt.paid = debt.ticket;
    }
    check(result, "submitting work");
    return ticket;
}

void Queue::follow(const Queue& other, Ticket ticket) {
    if (&other == this) return;
    const std::scoped_lock lock(mutex_);
    Debt& debt = debts_.at(static_cast<std::size_t>(other.lane_));
    debt.semaphore = other.timeline_;
    debt.ticket = std::max(debt.ticket, ticket);
}

bool Queue::has_debts() const {
    return std::ranges::any_of(debts_, [](const Debt& debt) { return debt.ticket > debt.paid; });
}

Ticket Queue::submitted() {
    const std::scoped_lock lock(mutex_);
    return has_debts() ? send({}) : submitted_;
}

Ticket Queue::horizon() {
    const std::scoped_lock lock(mutex_);
    return submitted_ + (has_debts() ? 1 : 0);
}

bool Queue::wait_for(Ticket ticket, std::chrono::nanoseconds timeout) {
    if (timeout.count() == 0) return reached() >= ticket;
    const VkResult result = block_until(ticket, timeout);
    if (result == VK_TIMEOUT) return false;
    check(result, "running work");
    const std::scoped_lock lock(mutex_);
    collect();
    return true;
}

void Queue::wait(Ticket ticket) {
    wait_for(ticket, std::chrono::nanoseconds::max());
}

void Queue::wait_for_all() {
    wait(submitted());
}

void Queue::retire(std::shared_ptr<const void> object) noexcept {
    const std::scoped_lock lock(mutex_);
    try {
        retired_.emplace_back(submitted_, std::move(object));
    } catch (const std::bad_alloc&) {
        block_until(submitted_);
    }
}

Owned<VkCommandPool> create_command_pool(const Context& context, VkCommandPoolCreateFlags flags, device::Lane lane) {
    const Hardware& hardware = context.hardware();
    const std::uint32_t family = lane == device::Lane::work ? hardware.queue_family : hardware.copy_family.value();
    return context.create(context.vk().vkCreateCommandPool, context.vk().vkDestroyCommandPool,
                          {VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, nullptr, flags, family},
                          "making a command pool");
}

VkCommandBuffer allocate_commands(const Context& context, VkCommandPool pool) {
    const VkCommandBufferAllocateInfo info{
        .sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = pool, .commandBufferCount = 1};
    VkCommandBuffer commands{};
    check(context.vk().vkAllocateCommandBuffers(context.device(), &info, &commands), "making a command buffer");
    return commands;
}

void begin_commands(const Context& context, VkCommandBuffer commands, VkCommandBufferUsageFlags usage) {
    const VkCommandBufferBeginInfo info{.sType = VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO, .flags = usage};
    check(context.vk().vkBeginCommandBuffer(commands, &info), "recording commands");
}

void record_write(const Context& context, VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset,
                  std::span<const std::byte> bytes) {
    constexpr std::size_t most_at_once = 65536;
    for (std::size_t done = 0; done < bytes.size(); done += most_at_once) {
        context.vk().vkCmdUpdateBuffer(commands, buffer, offset + done, std::min(most_at_once, bytes.size() - done),
                                       &bytes[done]);
    }
}

void record_full_barrier(const Context& context, VkCommandBuffer commands) {
    constexpr VkPipelineStageFlags stages = VK_PIPELINE_STAGE_COMPUTE_SHADER_BIT | VK_PIPELINE_STAGE_TRANSFER_BIT;
    constexpr VkAccessFlags writes = VK_ACCESS_SHADER_WRITE_BIT | VK_ACCESS_TRANSFER_WRITE_BIT;
    constexpr VkAccessFlags reads =
        VK_ACCESS_SHADER_READ_BIT | VK_ACCESS_TRANSFER_READ_BIT | VK_ACCESS_UNIFORM_READ_BIT;
    const VkMemoryBarrier barrier{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, writes, reads | writes};
    context.vk().vkCmdPipelineBarrier(commands, stages, stages, 0, 1, &barrier, 0, nullptr, 0, nullptr);
}

}  // namespace ferrule::vulkan
