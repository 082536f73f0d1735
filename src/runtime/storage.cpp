#include "runtime/storage.hpp"

#include <algorithm>
#include <cstdlib>

#include "base/error.hpp"
#include "runtime/device_state.hpp"

namespace ferrule::runtime {

Storage::Storage(std::size_t bytes, std::shared_ptr<DeviceState> device, std::shared_ptr<device::Buffer> buffer)
    : bytes_(bytes), copies_{{std::move(device), std::move(buffer)}} {}

std::shared_ptr<std::byte> Storage::allocate_host(std::size_t bytes) {
    // Large blocks from calloc are zero pages that cost nothing until they are touched.
    void* memory = std::calloc(std::max<std::size_t>(bytes, 1), 1);
    require<OutOfMemory>(memory != nullptr, "the host has no memory for a tensor of {} bytes", bytes);
    return {static_cast<std::byte*>(memory), [](std::byte* block) { std::free(block); }};
}

void Storage::fetch() {
    if (host_) return;
    std::shared_ptr<std::byte> host = allocate_host(bytes_);
    const Copy& source = copies_.front();
    source.device->backend().download({source.buffer, 0}, {host.get(), bytes_});
    source.device->counters().bytes_downloaded += bytes_;
    host_ = std::move(host);
}

std::shared_ptr<std::byte> Storage::open(detail::Intent intent) {
    std::unique_lock lock(mutex_);
    if (intent == detail::Intent::overwrite && !host_) host_ = allocate_host(bytes_);
    fetch();
    if (intent == detail::Intent::read) return host_;
    copies_.clear();
    ++writers_;
    lock.unlock();
    return {host_.get(), [self = shared_from_this()](std::byte* /*data*/) {
                const std::scoped_lock ending(self->mutex_);
                --self->writers_;
            }};
}

std::shared_ptr<device::Buffer> Storage::on(const std::shared_ptr<DeviceState>& device) {
    const std::scoped_lock lock(mutex_);
    require(writers_ == 0, "the host still has a write access open on the tensor");
    if (const auto copy = std::ranges::find(copies_, device, &Copy::device); copy != copies_.end()) return copy->buffer;
    fetch();
    std::shared_ptr<device::Buffer> buffer = device->backend().allocate(bytes_);
    device->backend().upload({host_.get(), bytes_}, {buffer, 0});
    device->counters().bytes_uploaded += bytes_;
    copies_.push_back({device, buffer});
    return buffer;
}

}  // namespace ferrule::runtime
