#pragma once

#include <array>
#include <atomic>
#include <mutex>

#include "backends/cuda/queue.hpp"
#include "device/timeline.hpp"

namespace ferrule::cuda {

/// Numbers the points of a stream with a ring of events. A point whose event has been used again is stood in for by the
/// later one, which is safe. The context is current for every call but `has_reached`.
class Marks {
public:
    explicit Marks(CUstream stream);

    CUstream stream() const { return stream_; }
    std::uint64_t mark();
    CUevent event(std::uint64_t count) const { return events_.at(count % events_.size()).get(); }
    /// True if that is known without asking the driver.
    bool has_reached(std::uint64_t count) const { return count <= reached_; }
    bool poll(std::uint64_t count);
    void wait(std::uint64_t count);

private:
    void note(std::uint64_t count);

    CUstream stream_;
    std::array<OwnedEvent, 256> events_;
    std::mutex marking_;
    std::uint64_t marked_ = 0;
    std::atomic<std::uint64_t> reached_ = 0;
};

/// The queue's stream, and one more for each direction of copies.
class Timeline final : public device::Timeline, public device::Transfers {
public:
    explicit Timeline(std::shared_ptr<Queue> queue);
    Timeline(const Timeline&) = delete;
    Timeline& operator=(const Timeline&) = delete;
    ~Timeline() override;

    /// Blocks until every lane is idle.
    void synchronize();

    device::Ticket mark() override;
    bool wait(device::Ticket ticket, std::chrono::nanoseconds timeout) override;
    void order_after(device::Ticket ticket) override { order(device::Lane::work, ticket); }
    std::unique_ptr<device::Stamp> stamp(device::Lane lane, device::Ticket after) override;
    void copy(const device::Binding& source, const device::Binding& target, std::size_t bytes) override;
    void clear(const device::Binding& target, std::size_t bytes) override;
    NativeBuffer native(const device::Binding& binding) override { return {address_of(binding)}; }
    NativeEvent native(device::Ticket ticket) override { return {marks(ticket.lane).event(ticket.count)}; }

    Transfers* transfers() override { return this; }
    std::unique_ptr<device::Pinned> pin(std::size_t bytes) override;
    std::shared_ptr<device::Buffer> allocate_for_upload(std::size_t bytes) override;
    device::Ticket upload(device::PinnedPlace source, const device::Binding& target, std::size_t bytes,
                          device::Ticket after) override;
    device::Ticket download(const device::Binding& source, device::PinnedPlace target, std::size_t bytes,
                            device::Ticket after) override;

private:
    Marks& marks(device::Lane lane) { return *lanes_.at(static_cast<std::size_t>(lane)); }
    void order(device::Lane lane, device::Ticket after);

    std::shared_ptr<Queue> queue_;
    std::array<OwnedStream, 2> copy_streams_;
    std::array<std::unique_ptr<Marks>, 3> lanes_;
};

}  // namespace ferrule::cuda
