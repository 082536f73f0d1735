#pragma once

#include "backends/vulkan/memory.hpp"
#include "device/timeline.hpp"

namespace ferrule::vulkan {

/// The work's queue and, where the device has copy engines, one for each direction beside it. They meet through their
/// timeline semaphores.
class Timeline final : public device::Timeline, public device::Transfers {
public:
    Timeline(const std::shared_ptr<const Context>& context, const std::shared_ptr<Queue>& work,
             std::shared_ptr<Allocator> allocator);

    /// Blocks until every lane is idle.
    void synchronize();

    device::Ticket mark() override;
    bool wait(device::Ticket ticket, std::chrono::nanoseconds timeout) override;
    void order_after(device::Ticket ticket) override;
    std::unique_ptr<device::Stamp> stamp(device::Lane lane, device::Ticket after) override;
    void copy(const device::Binding& source, const device::Binding& target, std::size_t bytes) override;
    void clear(const device::Binding& target, std::size_t bytes) override;
    NativeBuffer native(const device::Binding& binding) override;
    NativeEvent native(device::Ticket ticket) override;

    Transfers* transfers() override { return this; }
    std::unique_ptr<device::Pinned> pin(std::size_t bytes) override;
    std::shared_ptr<device::Buffer> allocate_for_upload(std::size_t bytes) override;
    device::Ticket upload(device::PinnedPlace source, const device::Binding& target, std::size_t bytes,
                          device::Ticket after) override;
    device::Ticket download(const device::Binding& source, device::PinnedPlace target, std::size_t bytes,
                            device::Ticket after) override;

private:
    Queue& queue(device::Lane lane) const { return *lanes_.at(static_cast<std::size_t>(lane)); }
    /// A lane's queue, whose next submission will wait for `after`.
    Queue& following(device::Lane lane, device::Ticket after) const;

    std::shared_ptr<Allocator> allocator_;
    /// Without copy engines, all are the same.
    std::array<std::shared_ptr<Queue>, 3> lanes_;
};

}  // namespace ferrule::vulkan
