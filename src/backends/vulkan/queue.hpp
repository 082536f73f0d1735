#pragma once

#include <array>
#include <chrono>
#include <deque>
#include <functional>
#include <mutex>
#include <span>

#include "backends/vulkan/context.hpp"

namespace ferrule::vulkan {

/// The value that the queue's timeline semaphore reaches when a submission has ended. 0 has always been reached.
using Ticket = std::uint64_t;

/// Commands for one submission alone.
using Commands = std::function<void(VkCommandBuffer)>;

/// One lane of the device, which works in order. Any thread may use it.
class Queue {
public:
    explicit Queue(std::shared_ptr<const Context> context, device::Lane lane = device::Lane::work);
    Queue(const Queue&) = delete;
    Queue& operator=(const Queue&) = delete;
    /// Waits for all work.
    ~Queue();

    const Context& context() const { return *context_; }
    device::Lane lane() const { return lane_; }
    VkSemaphore semaphore() const { return timeline_.get(); }

    /// Submits whichever of the three are given, in order. `before` and `after` each start when all earlier work has
    /// ended; `recorded` brings its own barriers.
    Ticket submit(const Commands& before, VkCommandBuffer recorded = {}, const Commands& after = {});
    /// Makes what is submitted from now on wait for a ticket of another queue. Does not block.
    void follow(const Queue& other, Ticket ticket);
    /// That of the last submission, which also comes after all that the queue follows.
    Ticket submitted();
    /// A ticket that is reached no earlier than that, perhaps only after the next submission. It cannot fail.
    Ticket horizon();
    /// True if the ticket was reached in time.
    bool wait_for(Ticket ticket, std::chrono::nanoseconds timeout);
    void wait(Ticket ticket);
    void wait_for_all();
    /// Keeps an object until the work submitted so far has ended, or waits if the host has no memory to note it.
    /// The object must not own the queue.
    void retire(std::shared_ptr<const void> object) noexcept;

private:
    /// A ticket of another queue that the next submission waits for.
    struct Debt {
        Owned<VkSemaphore> semaphore;
        Ticket ticket = 0;
        Ticket paid = 0;
    };

    VkCommandBuffer record(const Commands& commands);
    Ticket send(std::span<const VkCommandBuffer> buffers);
    bool has_debts() const;
    Ticket reached() const;
    VkResult block_until(Ticket ticket, std::chrono::nanoseconds timeout = std::chrono::nanoseconds::max()) const;
    void collect();

    std::shared_ptr<const Context> context_;
    device::Lane lane_;
    Owned<VkSemaphore> timeline_;
    Owned<VkCommandPool> pool_;

    std::mutex mutex_;
    Ticket submitted_ = 0;
    /// By lane.
    std::array<Debt, 3> debts_{};
    /// Both are in the order of their tickets.
    std::vector<std::pair<Ticket, VkCommandBuffer>> used_;
    std::deque<std::pair<Ticket, std::shared_ptr<const void>>> retired_;
};

Owned<VkCommandPool> create_command_pool(const Context& context, VkCommandPoolCreateFlags flags,
                                         device::Lane lane = device::Lane::work);
VkCommandBuffer allocate_commands(const Context& context, VkCommandPool pool);
void begin_commands(const Context& context, VkCommandBuffer commands, VkCommandBufferUsageFlags usage);

/// Writes any number of whole words, which the commands carry, to a buffer.
void record_write(const Context& context, VkCommandBuffer commands, VkBuffer buffer, VkDeviceSize offset,
                  std::span<const std::byte> bytes);

/// Later copies and dispatches wait for all earlier ones, those of earlier submissions too, and see what they wrote.
void record_full_barrier(const Context& context, VkCommandBuffer commands);

}  // namespace ferrule::vulkan
