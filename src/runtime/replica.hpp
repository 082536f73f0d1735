#pragma once

#include <memory>

#include "runtime/byte_range.hpp"
#include "runtime/device_state.hpp"
#include "runtime/host_memory.hpp"

namespace ferrule::runtime {

/// A storage's memory on one device, with the work and the copies that may still be using it. It knows how bytes get
/// there and back. The storage knows which must, and guards it with its lock.
class Replica {
public:
    Replica(std::shared_ptr<DeviceState> device, std::size_t bytes, std::shared_ptr<device::Buffer> buffer = {})
        : stale{0, bytes}, device_(std::move(device)), bytes_(bytes), buffer_(std::move(buffer)) {}
    Replica(const Replica&) = delete;
    Replica& operator=(const Replica&) = delete;
    ~Replica();

    const std::shared_ptr<DeviceState>& device() const { return device_; }
    /// Allocates at first.
    const std::shared_ptr<device::Buffer>& buffer();

    /// True if the buffer is the host's memory, and is therefore valid where that is.
    bool is_host() const { return is_host_; }
    /// Works on the host's memory from now on, if the device can.
    void share(const HostMemory& host);
    /// Memory for the host that suits this device: the buffer itself, or pinned memory. Nothing if there is none.
    std::optional<HostMemory> lend_to_host();

    /// Starts a copy. The host's memory is in use until `host_hazard` says otherwise.
    void upload(HostMemory& host, ByteRange range);
    /// Starts a copy, which `finish_download` completes. Where no memory can be pinned, it blocks.
    void download(HostMemory& host, ByteRange range);
    /// Blocks unless `host_hazard` has been reached.
    void finish_download(const HostMemory& host);
    /// Gives up the downloads that are not finished, and says where the host therefore lacks the contents.
    ByteRange cancel_download();
    /// What the host must wait for before it reads or writes its memory. Nothing if that has been reached.
    std::optional<device::Ticket> host_hazard(bool writing) const;

    /// Makes the work that is submitted from now on wait for the copies that it must follow.
    void before_work(bool writing) const;
    void after_work(device::Ticket end, bool wrote);

    device::Ticket written() const { return written_; }
    /// When the buffer has its contents, and when the host has them.
    device::Ticket arrival() const { return arrival_; }
    device::Ticket arrival_on_host() const { return is_host_ ? written_ : downloaded_; }

    /// The bytes in which the buffer may differ from the contents.
    ByteRange stale;
    /// The calls that are binding the buffer at this moment.
    int readers = 0;
    int writers = 0;

private:
    /// A download on its way to host memory that is not pinned.
    struct Landing {
        std::optional<PinnedPool::Lease> lease;
        ByteRange range;
    };

    void upload_in_order(const std::byte* host, ByteRange range);
    void upload_pinned(PinnedPool::Lease& source, std::size_t offset, ByteRange range);
    void download_pinned(PinnedPool::Lease& target, std::size_t offset, ByteRange range);
    bool reached(device::Ticket ticket) const { return device_->timeline().wait(ticket, {}); }

    std::shared_ptr<DeviceState> device_;
    std::size_t bytes_;
    std::shared_ptr<device::Buffer> buffer_;
    bool is_host_ = false;
    /// True if the host's memory is from this device's pinned pool.
    bool pinned_host_ = false;
    std::array<Landing, 2> landings_;

    /// The last work that touched the buffer, the last that wrote it, and the last copy each way.
    device::Ticket used_;
    device::Ticket written_;
    device::Ticket uploaded_;
    device::Ticket downloaded_;
    /// Whichever of `written_` and `uploaded_` was submitted later. It waits for the other.
    device::Ticket arrival_;
};

}  // namespace ferrule::runtime
