#pragma once

#include <condition_variable>
#include <list>
#include <mutex>

#include "ferrule/access.hpp"
#include "runtime/replica.hpp"

namespace ferrule::runtime {

/// The bytes behind a tensor and all its views, and the one place that knows where they are valid.
///
/// The host and each device have a range in which they are stale, and at least one of them has none. A side is made
/// wholly valid before it is written, except where the write will replace it, and the write then makes the same range
/// stale on all the others. Here `Intent::overwrite` promises to set every byte of its range.
///
/// Any thread may call any method. Each throws InvalidArgument if it conflicts with an access that is open.
class Storage {
public:
    /// Contents on the host.
    Storage(std::size_t bytes, HostMemory host) : bytes_(bytes), host_(std::move(host)) {}
    /// Contents on a device: those of `buffer`, or without one undefined.
    Storage(std::size_t bytes, const std::shared_ptr<DeviceState>& device, std::shared_ptr<device::Buffer> buffer = {});

    /// The host's memory, valid and free of the devices until `close`. Blocks.
    std::byte* open(Intent intent, ByteRange range);
    struct Native {
        device::Binding binding;
        Event ready;
    };
    /// A device's memory, for the application's own work until `close`.
    Native open_native(const std::shared_ptr<DeviceState>& device, Intent intent, ByteRange range);
    void close(Intent intent, bool native) noexcept;

    /// Announces work that is about to be submitted to a device. Nothing changes yet, but until `unclaim` the host
    /// waits before it does anything that would conflict.
    Replica& claim(const std::shared_ptr<DeviceState>& device, bool writing);
    /// The memory for the claimed work, which will be ordered after every copy that it must follow.
    device::Binding bind(Replica& claimed, Intent intent, ByteRange range);
    void unclaim(Replica& claimed, bool writing, device::Ticket end) noexcept;

    Event ready();
    Event prefetch(const std::shared_ptr<DeviceState>& device);
    Event prefetch_to_host();
    /// The device that has the contents, if the host has not.
    std::shared_ptr<DeviceState> only_device();

    /// `dense` says that the change may be anywhere in the range.
    void mark_changed(ByteRange range, bool dense);
    void release();

private:
    struct Accesses {
        int readers = 0;
        int writers = 0;

        int& of(Intent intent) { return intent == Intent::read ? readers : writers; }
        bool any() const { return readers + writers > 0; }
    };
    using Lock = std::unique_lock<std::mutex>;

    Replica& replica_on(const std::shared_ptr<DeviceState>& device);
    Replica& valid_replica();
    void check_host_use(bool writing) const;
    void check_device_use(const DeviceState& device, bool writing) const;
    void wait_for_claims(Lock& lock, bool writing);

    void prepare_host(Lock& lock, Intent intent, ByteRange range);
    void prepare(Replica& replica, Intent intent, ByteRange range);
    void rehouse(Replica& lender);
    void start_fetch(ByteRange unwanted);
    void settle(bool writing, const Replica* except = nullptr);
    void wrote(Replica* replica, ByteRange range);

    std::mutex mutex_;
    std::condition_variable unclaimed_;
    std::size_t bytes_;
    /// Never shortened. They keep alive the pool that the host's memory may be from.
    std::list<Replica> replicas_;
    HostMemory host_;
    /// A download counts as done here once it has started.
    ByteRange host_stale_;
    Replica* last_writer_ = nullptr;

    Accesses on_host_;
    /// Those of them that have been given the address.
    int addresses_given_ = 0;
    Accesses native_;
    Replica* native_writer_ = nullptr;
};

}  // namespace ferrule::runtime
