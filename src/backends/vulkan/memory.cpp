#include "backends/vulkan/memory.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/math.hpp"

namespace ferrule::vulkan {
namespace {

/// At this size the 4,096 allocations that Vulkan guarantees hold 256 GiB.
constexpr std::size_t least_block_bytes = std::size_t{64} << 20U;

/// Drivers list the plainest memory first. Vulkan guarantees a type with the `needed` flags that are asked for here.
std::uint32_t choose_memory_type(const Hardware& hardware, std::uint32_t allowed, Block::Use use) {
    const VkMemoryPropertyFlags needed =
        use == Block::Use::device ? VkMemoryPropertyFlags{VK_MEMORY_PROPERTY_DEVICE_LOCAL_BIT}
                                  : VK_MEMORY_PROPERTY_HOST_VISIBLE_BIT | VK_MEMORY_PROPERTY_HOST_COHERENT_BIT;
    const VkMemoryPropertyFlags liked = use == Block::Use::download ? VK_MEMORY_PROPERTY_HOST_CACHED_BIT : 0;
    for (const VkMemoryPropertyFlags flags : {needed | liked, needed}) {
        for (std::uint32_t type = 0; type < hardware.memory.memoryTypeCount; ++type) {
            if ((allowed >> type & 1U) != 0 && (hardware.memory.memoryTypes[type].propertyFlags & flags) == flags) {
                return type;
            }
        }
    }
    fail<DeviceError>("{} has no memory of a kind that Vulkan guarantees", hardware.name);
}

}  // namespace

Block::Block(const Context& context, std::size_t size, Use use) : bytes(size) {
    const VolkDeviceTable& vk = context.vk();
    const std::string action = fmt::format("allocating {} bytes on {}", bytes, context.hardware().name);
    VkBufferUsageFlags usage = VK_BUFFER_USAGE_TRANSFER_SRC_BIT | VK_BUFFER_USAGE_TRANSFER_DST_BIT;
    if (use == Use::device) {
        usage |= VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT | VK_BUFFER_USAGE_STORAGE_BUFFER_BIT |
                 VK_BUFFER_USAGE_UNIFORM_BUFFER_BIT;
    }
    VkBufferCreateInfo description{.sType = VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = bytes, .usage = usage};
    const std::array families{context.hardware().queue_family, context.hardware().copy_family.value_or(0)};
    if (context.hardware().copy_queues > 0) {
        description.sharingMode = VK_SHARING_MODE_CONCURRENT;
        description.queueFamilyIndexCount = families.size();
        description.pQueueFamilyIndices = families.data();
    }
    buffer = context.create(vk.vkCreateBuffer, vk.vkDestroyBuffer, description, action);
    VkMemoryRequirements needs{};
    vk.vkGetBufferMemoryRequirements(context.device(), buffer.get(), &needs);
    const std::uint32_t type = choose_memory_type(context.hardware(), needs.memoryTypeBits, use);
    const VkPhysicalDeviceMemoryProperties& kinds = context.hardware().memory;
    require<OutOfMemory>(needs.size <= kinds.memoryHeaps[kinds.memoryTypes[type].heapIndex].size,
                         "out of memory while {}", action);
    const VkMemoryAllocateFlagsInfo addressed{.sType = VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO,
                                              .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    memory = context.create(
        vk.vkAllocateMemory, vk.vkFreeMemory,
        {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, use == Use::device ? &addressed : nullptr, needs.size, type}, action);
    check(vk.vkBindBufferMemory(context.device(), buffer.get(), memory.get(), 0), action);
    if (use == Use::device) {
        const VkBufferDeviceAddressInfo info{VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, nullptr, buffer.get()};
        address = vk.vkGetBufferDeviceAddress(context.device(), &info);
    } else {
        void* pointer = nullptr;
        check(vk.vkMapMemory(context.device(), memory.get(), 0, VK_WHOLE_SIZE, 0, &pointer), action);
        mapped = static_cast<std::byte*>(pointer);
    }
}

class Allocator::Lease final : public device::Buffer {
public:
    Lease(std::shared_ptr<Allocator> owner, Heap& heap, std::size_t offset, std::size_t bytes)
        : owner_(std::move(owner)), block_(*heap.block), offset_(offset) {
        range_.push_back({&heap, Gaps{{offset, bytes}}.extract(offset)});
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;
    ~Lease() override { owner_->release(range_); }

    Place at(std::size_t offset) const {
        return {block_.buffer.get(), offset_ + offset, block_.address + offset_ + offset};
    }

private:
    std::shared_ptr<Allocator> owner_;
    const Block& block_;
    std::size_t offset_;
    Ranges range_;
};

Place place_of(const device::Binding& binding) {
    return static_cast<const Allocator::Lease&>(*binding.buffer).at(binding.offset);
}

Ticket submit_copy(Queue& queue, const Place& source, const Place& target, std::size_t bytes, Reader reader) {
    const VolkDeviceTable& vk = queue.context().vk();
    const auto record = [&](VkCommandBuffer commands) {
        const VkBufferCopy copy{source.offset, target.offset, bytes};
        vk.vkCmdCopyBuffer(commands, source.buffer, target.buffer, 1, &copy);
        if (reader == Reader::device) return;
        const VkMemoryBarrier to_host{VK_STRUCTURE_TYPE_MEMORY_BARRIER, nullptr, VK_ACCESS_TRANSFER_WRITE_BIT,
                                      VK_ACCESS_HOST_READ_BIT};
        vk.vkCmdPipelineBarrier(commands, VK_PIPELINE_STAGE_TRANSFER_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host, 0,
                                nullptr, 0, nullptr);
    };
    // By reference, so that nothing is allocated.
    return queue.submit(std::cref(record));
}

Allocator::~Allocator() {
    for (Heap& heap : heaps_) queue_->retire(std::move(heap.block));
}

void Allocator::drop_empty_blocks() {
    heaps_.remove_if([&](const Heap& heap) {
        const bool empty = !heap.gaps.empty() && heap.gaps.begin()->second == heap.block->bytes;
        // This also sends the waits for copies that may still use the block.
        if (empty) queue_->wait_for_all();
        return empty;
    });
}

void Allocator::trim() {
    const std::scoped_lock lock(mutex_);
    if (!resting_.empty()) queue_->wait_for_all();
    wake_rested();
    drop_empty_blocks();
}

Allocator::Heap& Allocator::grow(std::size_t bytes, device::Lane first_use) {
    // Blocks that are empty now are too small for what the application has come to need.
    drop_empty_blocks();
    auto block = std::make_shared<Block>(queue_->context(), std::max(bytes, least_block_bytes), Block::Use::device);
    return heaps_.emplace_back(Heap{block, {{0, block->bytes}}, first_use});
}

std::shared_ptr<device::Buffer> Allocator::allocate(std::size_t bytes, device::Lane first_use) {
    const Hardware& hardware = queue_->context().hardware();
    require<OutOfMemory>(bytes <= hardware.max_allocation_bytes / device::alignment * device::alignment,
                         "{} bytes are more than the {} that {} can allocate in one piece", bytes,
                         hardware.max_allocation_bytes, hardware.name);
    const std::size_t asked = bytes;
    // Vulkan has no empty buffers.
    bytes = round_up(std::max<std::size_t>(bytes, 1), device::alignment);

    std::unique_lock lock(mutex_);
    wake_rested();
    Heap* best = nullptr;
    std::pair<std::size_t, std::size_t> gap{0, SIZE_MAX};
    for (Heap& heap : heaps_) {
        if (heap.first_use != first_use) continue;
        for (const auto& other : heap.gaps) {
            if (other.second < bytes || other.second >= gap.second) continue;
            best = &heap;
            gap = other;
        }
    }
    if (best == nullptr) {
        best = &grow(bytes, first_use);
        gap = *best->gaps.begin();
    }
    // Nothing may throw between making the lease and letting go of the lock, which its destructor takes.
    auto lease = std::make_shared<Lease>(shared_from_this(), *best, gap.first, bytes);
    auto rest = best->gaps.extract(gap.first);
    rest.key() += bytes;
    rest.mapped() -= bytes;
    if (rest.mapped() > 0) best->gaps.insert(std::move(rest));
    lock.unlock();
    return meter_->charge(std::move(lease), asked);
}

void Allocator::release(Ranges& lent) noexcept {
    const std::scoped_lock lock(mutex_);
    Range& range = lent.front();
    if (range.heap->first_use == device::Lane::work) {
        add_gap(range);
    } else {
        range.rests_until = queue_->horizon();
        resting_.splice(resting_.end(), lent);
    }
}

void Allocator::wake_rested() {
    for (; !resting_.empty() && queue_->wait_for(resting_.front().rests_until, {}); resting_.pop_front())
        add_gap(resting_.front());
}

void Allocator::add_gap(Range& range) {
    Gaps& gaps = range.heap->gaps;
    const auto gap = gaps.insert(std::move(range.gap)).position;
    auto& [offset, bytes] = *gap;
    if (const auto next = gaps.extract(offset + bytes)) bytes += next.mapped();
    if (gap == gaps.begin()) return;
    if (auto& [start, length] = *std::prev(gap); start + length == offset) {
        length += bytes;
        gaps.erase(gap);
    }
}

}  // namespace ferrule::vulkan
