#include "runtime/storage.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace ferrule::runtime {
namespace {

using Kind = HostMemory::Kind;

ByteRange replaced_by(Intent intent, ByteRange range) {
    return intent == Intent::overwrite ? range : ByteRange{};
}

}  // namespace

Storage::Storage(std::size_t bytes, const std::shared_ptr<DeviceState>& device, std::shared_ptr<device::Buffer> buffer)
    : bytes_(bytes), host_stale_{0, bytes} {
    replicas_.emplace_back(device, bytes, std::move(buffer)).stale = {};
}

Replica& Storage::replica_on(const std::shared_ptr<DeviceState>& device) {
    const auto found = std::ranges::find(replicas_, device, &Replica::device);
    return found != replicas_.end() ? *found : replicas_.emplace_back(device, bytes_);
}

Replica& Storage::valid_replica() {
    return *std::ranges::find_if(replicas_,
                                 [](const Replica& other) { return !other.is_host() && other.stale.empty(); });
}

void Storage::check_host_use(bool writing) const {
    require(host_.kind != Kind::released, "the tensor's memory has been released");
    require(!writing || host_.kind != Kind::wrapped_const, "the tensor wraps const memory, so it cannot be written");
    require(native_.writers == 0 && (!writing || native_.readers == 0), "a native access is still open on the tensor");
}

void Storage::check_device_use(const DeviceState& device, bool writing) const {
    check_host_use(writing);
    require(on_host_.writers == 0, "the host still has a write access open on the tensor");
    require(!writing || on_host_.readers == 0, "the host still has a read access open on the tensor");
    for (const Replica& other : replicas_) {
        if (other.device().get() == &device || other.writers + (writing ? other.readers : 0) == 0) continue;
        fail("another thread is using the tensor on {} at this moment", other.device()->id());
    }
}

void Storage::wait_for_claims(Lock& lock, bool writing) {
    const auto is_claimed = [&](const Replica& other) { return other.writers + (writing ? other.readers : 0) > 0; };
    unclaimed_.wait(lock, [&] { return std::ranges::none_of(replicas_, is_claimed); });
}

/// Moves the host to memory that the lender reaches without a copy or without staging. The host's contents are lost.
void Storage::rehouse(Replica& lender) {
    const bool movable = host_.kind == Kind::none || host_.kind == Kind::adopted ||
                         (host_.kind == Kind::padded && std::ranges::none_of(replicas_, &Replica::is_host));
    if (!movable || addresses_given_ > 0) return;
    if (std::optional<HostMemory> memory = lender.lend_to_host()) {
        host_ = std::move(*memory);
    } else if (host_.kind == Kind::none) {
        host_ = HostMemory::allocate(bytes_);
    }
}

/// Starts the downloads that make the host valid outside `unwanted`.
void Storage::start_fetch(ByteRange unwanted) {
    if (host_stale_.empty()) return;
    Replica& source = valid_replica();
    const std::array<ByteRange, 2> parts = host_stale_.without(unwanted);
    if (parts[0].size() + parts[1].size() > 0) settle(true, &source);
    if (host_stale_.size() == bytes_) rehouse(source);
    for (const ByteRange part : parts) {
        if (!part.empty() && !source.is_host()) source.download(host_, part);
    }
    host_stale_ = {};
}

/// Blocks until no device writes the host's memory or, for a writer, reads it.
void Storage::settle(bool writing, const Replica* except) {
    for (Replica& replica : replicas_) {
        if (&replica == except) continue;
        while (const std::optional<device::Ticket> hazard = replica.host_hazard(writing)) {
            replica.device()->timeline().wait(*hazard, device::forever);
        }
        replica.finish_download(host_);
    }
}

/// `replica` is null for the host.
void Storage::wrote(Replica* replica, ByteRange range) {
    if (replica != nullptr && !replica->is_host()) host_stale_ = host_stale_.with(range);
    for (Replica& other : replicas_) {
        if (&other != replica) other.stale = other.stale.with(range);
    }
}

void Storage::prepare_host(Lock& lock, Intent intent, ByteRange range) {
    const bool writing = intent != Intent::read;
    wait_for_claims(lock, writing);
    const ByteRange replaced = replaced_by(intent, range);
    // What is refilled after a device has used it is a stream, and worth the better memory.
    if (replaced.size() == bytes_ && host_stale_.empty() && !replicas_.empty()) rehouse(replicas_.back());
    start_fetch(replaced);
    if (writing) wrote(nullptr, range);
    // Other threads may poll and read meanwhile.
    for (const Replica& replica : replicas_) {
        while (const std::optional<device::Ticket> hazard = replica.host_hazard(writing)) {
            lock.unlock();
            replica.device()->timeline().wait(*hazard, device::forever);
            lock.lock();
        }
    }
    settle(writing);
}

std::byte* Storage::open(Intent intent, ByteRange range) {
    Lock lock(mutex_);
    check_host_use(intent != Intent::read);
    // From here on, no new work can conflict.
    ++on_host_.of(intent);
    try {
        prepare_host(lock, intent, range);
    } catch (...) {
        if (!lock) lock.lock();
        --on_host_.of(intent);
        throw;
    }
    ++addresses_given_;
    return host_.data();
}

void Storage::prepare(Replica& replica, Intent intent, ByteRange range) {
    const bool writing = intent != Intent::read;
    const ByteRange replaced = replaced_by(intent, range);
    if (!replica.stale.empty()) replica.share(host_);
    if (replica.is_host()) {
        start_fetch(replaced);
        settle(writing, &replica);
    } else {
        for (const ByteRange part : replica.stale.without(replaced)) {
            if (part.empty()) continue;
            start_fetch({});
            settle(false);
            replica.upload(host_, part);
        }
    }
    replica.buffer();
    replica.stale = {};
    if (!writing) return;
    wrote(&replica, range);
    last_writer_ = &replica;
}

Storage::Native Storage::open_native(const std::shared_ptr<DeviceState>& device, Intent intent, ByteRange range) {
    Lock lock(mutex_);
    const bool writing = intent != Intent::read;
    wait_for_claims(lock, writing);
    check_device_use(*device, writing);
    Replica& replica = replica_on(device);
    prepare(replica, intent, range);
    replica.before_work(writing);
    Native native{{replica.buffer(), range.begin}, device->event(device->timeline().mark())};
    ++native_.of(intent);
    if (writing) native_writer_ = &replica;
    return native;
}

void Storage::close(Intent intent, bool native) noexcept {
    const std::scoped_lock lock(mutex_);
    --(native ? native_ : on_host_).of(intent);
    if (!native) {
        --addresses_given_;
        return;
    }
    try {
        // The application's work may be in the device's own queue.
        for (Replica& replica : replicas_) {
            if (intent != Intent::read && &replica != native_writer_) continue;
            replica.after_work(replica.device()->timeline().mark(), intent != Intent::read);
        }
    } catch (...) {
        // The device is lost, and says so when it is next used.
        return;
    }
}

Replica& Storage::claim(const std::shared_ptr<DeviceState>& device, bool writing) {
    const std::scoped_lock lock(mutex_);
    check_device_use(*device, writing);
    Replica& replica = replica_on(device);
    // So that running out of memory spoils no output.
    if (writing) {
        if (!replica.stale.empty()) replica.share(host_);
        replica.buffer();
    }
    ++(writing ? replica.writers : replica.readers);
    return replica;
}

device::Binding Storage::bind(Replica& claimed, Intent intent, ByteRange range) {
    const std::scoped_lock lock(mutex_);
    prepare(claimed, intent, range);
    claimed.before_work(intent != Intent::read);
    return {claimed.buffer(), range.begin};
}

void Storage::unclaim(Replica& claimed, bool writing, device::Ticket end) noexcept {
    const std::scoped_lock lock(mutex_);
    claimed.after_work(end, writing);
    --(writing ? claimed.writers : claimed.readers);
    unclaimed_.notify_all();
}

Event Storage::ready() {
    const std::scoped_lock lock(mutex_);
    return last_writer_ != nullptr ? last_writer_->device()->event(last_writer_->written()) : Event();
}

Event Storage::prefetch(const std::shared_ptr<DeviceState>& device) {
    Lock lock(mutex_);
    wait_for_claims(lock, false);
    check_device_use(*device, false);
    Replica& replica = replica_on(device);
    prepare(replica, Intent::read, {});
    return device->event(replica.arrival());
}

Event Storage::prefetch_to_host() {
    Lock lock(mutex_);
    wait_for_claims(lock, false);
    check_host_use(false);
    if (last_writer_ == nullptr) return {};
    DeviceState& device = *last_writer_->device();
    // Such a device has nothing that could copy meanwhile.
    if (device.timeline().shared_memory() != nullptr) return device.event(last_writer_->written());
    start_fetch({});
    return device.event(last_writer_->arrival_on_host());
}

std::shared_ptr<DeviceState> Storage::only_device() {
    const std::scoped_lock lock(mutex_);
    return host_stale_.empty() ? nullptr : valid_replica().device();
}

void Storage::mark_changed(ByteRange range, bool dense) {
    Lock lock(mutex_);
    check_host_use(false);
    if (!host_.is_wrapped()) return;
    wait_for_claims(lock, true);
    require(!native_.any(), "a native access is still open on the tensor");
    for (Replica& replica : replicas_) host_stale_ = host_stale_.with(replica.cancel_download());
    require(dense || !host_stale_.overlaps(range),
            "a program has written between the elements of this view; read the tensor before changing its memory");
    start_fetch(range);
    wrote(nullptr, range);
    settle(true);
}

void Storage::release() {
    Lock lock(mutex_);
    wait_for_claims(lock, true);
    if (host_.kind == Kind::released) return;
    require(host_.is_wrapped(), "the tensor owns its memory, so there is nothing to release");
    require(!on_host_.any() && !native_.any(), "an access is still open on the tensor");
    start_fetch({});
    settle(true);
    host_ = {Kind::released};
}

}  // namespace ferrule::runtime
