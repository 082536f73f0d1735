#include "runtime/replica.hpp"

#include <cstring>

namespace ferrule::runtime {
namespace {

using device::Lane;
using device::Ticket;

/// An upload up to this size goes between the launches: that takes less time than two lanes need to meet.
constexpr std::size_t small_upload_bytes = std::size_t{64} << 10U;
/// Memory that is not pinned goes in pieces of this size, so that the host fills one while the device takes another.
constexpr std::size_t staged_bytes = std::size_t{2} << 20U;

}  // namespace

Replica::~Replica() {
    try {
        before_work(true);
    } catch (...) {
        // The device is lost, and copies nothing any more.
        return;
    }
}

const std::shared_ptr<device::Buffer>& Replica::buffer() {
    if (!buffer_) buffer_ = device_->backend().allocate(bytes_);
    return buffer_;
}

void Replica::share(const HostMemory& host) {
    device::SharedMemory* const shared = device_->timeline().shared_memory();
    if (is_host_ || shared == nullptr || host.kind != HostMemory::Kind::padded) return;
    buffer_ = shared->borrow(host.memory);
    is_host_ = true;
}

std::optional<HostMemory> Replica::lend_to_host() {
    if (device::SharedMemory* const shared = device_->timeline().shared_memory()) {
        std::byte* const data = shared->data({buffer(), 0});
        is_host_ = true;
        return HostMemory{HostMemory::Kind::padded, {buffer_, data}};
    }
    std::optional<PinnedPool::Lease> lease = device_->pinned().take(bytes_);
    if (!lease) return std::nullopt;
    pinned_host_ = true;
    return HostMemory{HostMemory::Kind::pinned, nullptr, std::move(lease)};
}

void Replica::upload(HostMemory& host, ByteRange range) {
    device::Timeline& timeline = device_->timeline();
    if (device::SharedMemory* const shared = timeline.shared_memory()) {
        timeline.wait(used_, device::forever);
        std::memcpy(shared->data({buffer(), range.begin}), host.data() + range.begin, range.size());
    } else if (range.size() <= small_upload_bytes) {
        upload_in_order(host.data(), range);
    } else if (pinned_host_) {
        upload_pinned(*host.lease, range.begin, range);
    } else {
        for (std::size_t begin = range.begin; begin < range.end; begin += staged_bytes) {
            const ByteRange piece{begin, std::min(begin + staged_bytes, range.end)};
            if (std::optional<PinnedPool::Lease> stage = device_->pinned().take(piece.size())) {
                std::memcpy(stage->data(), host.data() + begin, piece.size());
                upload_pinned(*stage, 0, piece);
            } else {
                upload_in_order(host.data(), piece);
            }
        }
    }
    device_->counters().bytes_uploaded += range.size();
}

void Replica::upload_in_order(const std::byte* host, ByteRange range) {
    before_work(true);
    device_->profiler().transfer("upload", Lane::work, {}, range.size(), [&] {
        device_->backend().upload({host + range.begin, range.size()}, {buffer(), range.begin});
        arrival_ = used_ = written_ = device_->timeline().mark();
    });
}

void Replica::upload_pinned(PinnedPool::Lease& source, std::size_t offset, ByteRange range) {
    device::Transfers& transfers = *device_->timeline().transfers();
    if (!buffer_) {
        buffer_ = transfers.allocate_for_upload(bytes_);
    } else if (used_.count == 0 && uploaded_.count == 0) {
        // The memory may still serve earlier work.
        used_ = device_->timeline().mark();
    }
    device_->profiler().transfer("upload", Lane::upload, used_, range.size(), [&] {
        arrival_ = uploaded_ = transfers.upload(source.at(offset), {buffer_, range.begin}, range.size(), used_);
        source.used_until(uploaded_);
    });
}

void Replica::download(HostMemory& host, ByteRange range) {
    if (pinned_host_) {
        download_pinned(*host.lease, range.begin, range);
    } else if (device::SharedMemory* const shared = device_->timeline().shared_memory()) {
        device_->timeline().wait(written_, device::forever);
        std::memcpy(host.data() + range.begin, shared->data({buffer_, range.begin}), range.size());
    } else if (std::optional<PinnedPool::Lease> lease = device_->pinned().take(range.size())) {
        if (landings_[1].lease) finish_download(host);
        download_pinned(*lease, 0, range);
        landings_.at(landings_[0].lease ? 1 : 0) = {std::move(lease), range};
    } else {
        finish_download(host);
        before_work(false);
        device_->backend().download({buffer_, range.begin}, {host.data() + range.begin, range.size()});
    }
    device_->counters().bytes_downloaded += range.size();
}

void Replica::download_pinned(PinnedPool::Lease& target, std::size_t offset, ByteRange range) {
    device::Transfers& transfers = *device_->timeline().transfers();
    device_->profiler().transfer("download", Lane::download, arrival_, range.size(), [&] {
        downloaded_ = transfers.download({buffer_, range.begin}, target.at(offset), range.size(), arrival_);
        target.used_until(downloaded_);
    });
}

void Replica::finish_download(const HostMemory& host) {
    for (auto& [lease, range] : landings_) {
        if (!lease) continue;
        device_->timeline().wait(downloaded_, device::forever);
        std::memcpy(host.data() + range.begin, lease->data(), range.size());
        lease.reset();
    }
}

ByteRange Replica::cancel_download() {
    ByteRange missing;
    for (auto& [lease, range] : landings_) {
        if (lease) missing = missing.with(range);
        lease.reset();
    }
    return missing;
}

std::optional<Ticket> Replica::host_hazard(bool writing) const {
    const Ticket writer = arrival_on_host();
    if (!reached(writer)) return writer;
    const Ticket reader = is_host_ ? used_ : uploaded_;
    if (writing && (is_host_ || pinned_host_) && !reached(reader)) return reader;
    return std::nullopt;
}

void Replica::before_work(bool writing) const {
    if (uploaded_.count > 0) device_->timeline().order_after(uploaded_);
    if (writing && downloaded_.count > 0) device_->timeline().order_after(downloaded_);
}

void Replica::after_work(Ticket end, bool wrote) {
    // Threads may get here in another order than that of their launches.
    used_.count = std::max(used_.count, end.count);
    if (wrote) arrival_ = written_ = {Lane::work, std::max(written_.count, end.count)};
}

}  // namespace ferrule::runtime
