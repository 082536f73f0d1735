#include "backends/vulkan/timeline.hpp"

#include "base/math.hpp"

namespace ferrule::vulkan {
namespace {

class Stamp final : public device::Stamp {
public:
    explicit Stamp(Queue& queue) : queue_(queue) {
        const VolkDeviceTable& vk = queue.context().vk();
        query_ = queue.context().create(
            vk.vkCreateQueryPool, vk.vkDestroyQueryPool,
            {VK_STRUCTURE_TYPE_QUERY_POOL_CREATE_INFO, nullptr, 0, VK_QUERY_TYPE_TIMESTAMP, 1}, "making a timer");
        ticket_ = queue.submit([&](VkCommandBuffer commands) {
            vk.vkCmdResetQueryPool(commands, query_.get(), 0, 1);
            vk.vkCmdWriteTimestamp(commands, VK_PIPELINE_STAGE_BOTTOM_OF_PIPE_BIT, query_.get(), 0);
        });
        queue.retire(query_);
    }

    bool reached() const override { return queue_.wait_for(ticket_, {}); }

    double seconds_since(const device::Stamp& earlier) const override {
        const Hardware& hardware = queue_.context().hardware();
        const std::uint64_t valid = ~std::uint64_t{0} >> (64 - hardware.timestamp_bits);
        const std::uint64_t passed = (ticks() - static_cast<const Stamp&>(earlier).ticks()) & valid;
        return static_cast<double>(passed) * hardware.timestamp_seconds;
    }

private:
    std::uint64_t ticks() const {
        const Context& context = queue_.context();
        std::uint64_t value = 0;
        check(context.vk().vkGetQueryPoolResults(context.device(), query_.get(), 0, 1, sizeof value, &value,
                                                 sizeof value, VK_QUERY_RESULT_64_BIT | VK_QUERY_RESULT_WAIT_BIT),
              "reading a timer");
        return value;
    }

    Queue& queue_;
    Owned<VkQueryPool> query_;
    Ticket ticket_ = 0;
};

class Pinned final : public device::Pinned {
public:
    /// The host reads it too, so it must be cached.
    Pinned(const Context& context, std::size_t bytes) : block_(context, bytes, Block::Use::download) {}

    std::byte* data() const override { return block_.mapped; }
    static Place place_of(device::PinnedPlace place) {
        return {static_cast<const Pinned*>(place.block)->block_.buffer.get(), place.offset, 0};
    }

private:
    Block block_;
};

class Timeline final : public device::Timeline, public device::Transfers {
public:
    Timeline(std::shared_ptr<Queue> queue, std::shared_ptr<Allocator> allocator)
        : queue_(std::move(queue)), allocator_(std::move(allocator)) {}

    device::Ticket mark() override { return {device::Lane::work, queue_->submitted()}; }
    bool wait(device::Ticket ticket, std::chrono::nanoseconds timeout) override {
        return ticket.count == 0 || queue_->wait_for(ticket.count, timeout);
    }
    // There is only one lane.
    void order_after(device::Ticket /*ticket*/) override {}
    std::unique_ptr<device::Stamp> stamp(device::Lane /*lane*/, device::Ticket /*after*/) override {
        return std::make_unique<Stamp>(*queue_);
    }

    void copy(const device::Binding& source, const device::Binding& target, std::size_t bytes) override {
        submit_copy(*queue_, place_of(source), place_of(target), bytes, Reader::device);
    }

    void clear(const device::Binding& target, std::size_t bytes) override {
        const Place place = place_of(target);
        // A fill takes whole words, and every buffer has room for them.
        queue_->submit([&](VkCommandBuffer commands) {
            queue_->context().vk().vkCmdFillBuffer(commands, place.buffer, place.offset, round_up(bytes, 4), 0);
        });
    }

    NativeBuffer native(const device::Binding& binding) override {
        const Place place = place_of(binding);
        return {place.address, place.buffer, place.offset};
    }
    NativeEvent native(device::Ticket ticket) override { return {queue_->semaphore(), ticket.count}; }

    Transfers* transfers() override { return this; }
    std::unique_ptr<device::Pinned> pin(std::size_t bytes) override {
        return std::make_unique<Pinned>(queue_->context(), bytes);
    }
    std::shared_ptr<device::Buffer> allocate_for_upload(std::size_t bytes) override {
        return allocator_->allocate(bytes);
    }
    device::Ticket upload(device::PinnedPlace source, const device::Binding& target, std::size_t bytes,
                          device::Ticket /*after*/) override {
        return {device::Lane::work,
                submit_copy(*queue_, Pinned::place_of(source), place_of(target), bytes, Reader::device)};
    }
    device::Ticket download(const device::Binding& source, device::PinnedPlace target, std::size_t bytes,
                            device::Ticket /*after*/) override {
        return {device::Lane::work,
                submit_copy(*queue_, place_of(source), Pinned::place_of(target), bytes, Reader::host)};
    }

private:
    std::shared_ptr<Queue> queue_;
    std::shared_ptr<Allocator> allocator_;
};

}  // namespace

std::unique_ptr<device::Timeline> make_timeline(std::shared_ptr<Queue> queue, std::shared_ptr<Allocator> allocator) {
    return std::make_unique<Timeline>(std::move(queue), std::move(allocator));
}

}  // namespace ferrule::vulkan
