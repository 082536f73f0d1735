#pragma once

#include <list>
#include <map>

#include "backends/vulkan/queue.hpp"

namespace ferrule::vulkan {

/// One allocation of the driver's, with a buffer over all of it.
struct Block {
    enum class Use : std::uint8_t { device, upload, download };

    Block(const Context& context, std::size_t size, Use use);

    std::size_t bytes;
    Owned<VkDeviceMemory> memory;
    Owned<VkBuffer> buffer;
    /// For shaders, if the use is `device`.
    VkDeviceAddress address = 0;
    /// For the host, otherwise. It is coherent, so it needs no flush.
    std::byte* mapped = nullptr;
};

/// Where a binding starts.
struct Place {
    VkBuffer buffer;
    VkDeviceSize offset;
    VkDeviceAddress address;
};

/// The binding's buffer came from an `Allocator`.
Place place_of(const device::Binding& binding);

enum class Reader : std::uint8_t { device, host };

/// Copies in the queue's order. `reader` is who will look at the target.
Ticket submit_copy(Queue& queue, const Place& source, const Place& target, std::size_t bytes, Reader reader);

/// Cuts buffers out of a few large blocks. The work's queue goes in order, so it can be given a freed range at once,
/// however much submitted work still uses it. Any thread may call it.
class Allocator : public std::enable_shared_from_this<Allocator> {
public:
    Allocator(std::shared_ptr<Queue> queue, std::shared_ptr<device::Meter> meter)
        : queue_(std::move(queue)), meter_(std::move(meter)) {}
    Allocator(const Allocator&) = delete;
    Allocator& operator=(const Allocator&) = delete;
    ~Allocator();

    /// Memory that another lane writes first comes from blocks of its own, in which a freed range rests until the work
    /// before it has ended.
    std::shared_ptr<device::Buffer> allocate(std::size_t bytes, device::Lane first_use = device::Lane::work);
    /// Frees the blocks that are empty, for which it waits until all work has ended.
    void trim();

private:
    /// The length of each free range, by its offset. No two touch.
    using Gaps = std::map<std::size_t, std::size_t>;
    struct Heap {
        std::shared_ptr<const Block> block;
        Gaps gaps;
        device::Lane first_use;
    };
    /// A lent range brings the nodes that will list it as resting and as free, so giving it back allocates nothing.
    struct Range {
        Heap* heap;
        Gaps::node_type gap;
        Ticket rests_until = 0;
    };
    using Ranges = std::list<Range>;
    class Lease;
    friend Place place_of(const device::Binding& binding);

    void drop_empty_blocks();
    Heap& grow(std::size_t bytes, device::Lane first_use);
    void wake_rested();
    static void add_gap(Range& range);
    void release(Ranges& lent) noexcept;

    std::shared_ptr<Queue> queue_;
    std::shared_ptr<device::Meter> meter_;
    std::mutex mutex_;
    std::list<Heap> heaps_;
    /// In the order of their tickets.
    Ranges resting_;
};

}  // namespace ferrule::vulkan
