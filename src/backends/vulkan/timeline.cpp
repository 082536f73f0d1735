#include "backends/vulkan/timeline.hpp"

#include "backends/vulkan/timestamps.hpp"
#include "base/math.hpp"

namespace ferrule::vulkan {
namespace {

using device::Lane;

class Stamp final : public device::Stamp {
public:
    explicit Stamp(Queue& queue) : queue_(queue), clock_(queue.context(), 1) {
        const bool is_work = queue.lane() == Lane::work;
        if (!is_work) clock_.reset();
        ticket_ = queue.submit([&](VkCommandBuffer commands) {
            if (is_work) clock_.record_reset(commands);
            clock_.record_write(commands, 0);
        });
        queue.retire(clock_.pool());
    }

    bool reached() const override { return queue_.wait_for(ticket_, {}); }

    double seconds_since(const device::Stamp& earlier) const override {
        return clock_.seconds_between(static_cast<const Stamp&>(earlier).clock_.ticks(0), clock_.ticks(0));
    }

private:
    Queue& queue_;
    Timestamps clock_;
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

}  // namespace

Timeline::Timeline(const std::shared_ptr<const Context>& context, const std::shared_ptr<Queue>& work,
                   std::shared_ptr<Allocator> allocator)
    : allocator_(std::move(allocator)), lanes_{work, work, work} {
    if (!context->hardware().copy_family) return;
    lanes_ = {work, std::make_shared<Queue>(context, Lane::upload), std::make_shared<Queue>(context, Lane::download)};
}

void Timeline::synchronize() {
    for (const std::shared_ptr<Queue>& lane : lanes_) lane->wait_for_all();
}

device::Ticket Timeline::mark() {
    return {Lane::work, queue(Lane::work).submitted()};
}

bool Timeline::wait(device::Ticket ticket, std::chrono::nanoseconds timeout) {
    return ticket.count == 0 || queue(ticket.lane).wait_for(ticket.count, timeout);
}

Queue& Timeline::following(Lane lane, device::Ticket after) const {
    queue(lane).follow(queue(after.lane), after.count);
    return queue(lane);
}

void Timeline::order_after(device::Ticket ticket) {
    following(Lane::work, ticket);
}

std::unique_ptr<device::Stamp> Timeline::stamp(Lane lane, device::Ticket after) {
    return std::make_unique<Stamp>(following(lane, after));
}

void Timeline::copy(const device::Binding& source, const device::Binding& target, std::size_t bytes) {
    submit_copy(queue(Lane::work), place_of(source), place_of(target), bytes, Reader::device);
}

void Timeline::clear(const device::Binding& target, std::size_t bytes) {
    const Place place = place_of(target);
    Queue& work = queue(Lane::work);
    // A fill takes whole words, and every buffer has room for them.
    work.submit([&](VkCommandBuffer commands) {
        work.context().vk().vkCmdFillBuffer(commands, place.buffer, place.offset, round_up(bytes, 4), 0);
    });
}

NativeBuffer Timeline::native(const device::Binding& binding) {
    const Place place = place_of(binding);
    return {place.address, place.buffer, place.offset};
}

NativeEvent Timeline::native(device::Ticket ticket) {
    return {queue(ticket.lane).semaphore(), ticket.count};
}

std::unique_ptr<device::Pinned> Timeline::pin(std::size_t bytes) {
    return std::make_unique<Pinned>(queue(Lane::work).context(), bytes);
}

std::shared_ptr<device::Buffer> Timeline::allocate_for_upload(std::size_t bytes) {
    return allocator_->allocate(bytes, queue(Lane::upload).lane());
}

device::Ticket Timeline::upload(device::PinnedPlace source, const device::Binding& target, std::size_t bytes,
                                device::Ticket after) {
    Queue& lane = following(Lane::upload, after);
    return {lane.lane(), submit_copy(lane, Pinned::place_of(source), place_of(target), bytes, Reader::device)};
}

device::Ticket Timeline::download(const device::Binding& source, device::PinnedPlace target, std::size_t bytes,
                                  device::Ticket after) {
    Queue& lane = following(Lane::download, after);
    return {lane.lane(), submit_copy(lane, place_of(source), Pinned::place_of(target), bytes, Reader::host)};
}

}  // namespace ferrule::vulkan
