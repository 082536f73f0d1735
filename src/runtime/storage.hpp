#pragma once

#include <memory>
#include <mutex>
#include <vector>

#include "device/backend.hpp"
#include "ferrule/tensor.hpp"

namespace ferrule::runtime {

class DeviceState;

/// The bytes behind a tensor and all its views, and the one place that knows where they are valid.
///
/// A copy on a device is never changed: a host write drops it, and the next use uploads a new one. So work that has
/// been submitted keeps seeing what it was given, and a write need not wait for it.
class Storage : public std::enable_shared_from_this<Storage> {
public:
    /// Contents on the host.
    Storage(std::size_t bytes, std::shared_ptr<std::byte> host) : bytes_(bytes), host_(std::move(host)) {}
    /// Contents that a device has, or will have once its queue gets there.
    Storage(std::size_t bytes, std::shared_ptr<DeviceState> device, std::shared_ptr<device::Buffer> buffer);

    /// Zeros on the host.
    static std::shared_ptr<std::byte> allocate_host(std::size_t bytes);

    std::size_t bytes() const { return bytes_; }

    /// The contents on the host. The access lasts as long as the pointer or a copy of it.
    /// `overwrite` promises to set every byte.
    std::shared_ptr<std::byte> open(detail::Intent intent);

    /// The contents on a device, for reading. Throws InvalidArgument while the host is writing.
    std::shared_ptr<device::Buffer> on(const std::shared_ptr<DeviceState>& device);

private:
    struct Copy {
        std::shared_ptr<DeviceState> device;
        std::shared_ptr<device::Buffer> buffer;
    };

    void fetch();

    std::mutex mutex_;
    std::size_t bytes_;
    /// Null, or valid.
    std::shared_ptr<std::byte> host_;
    /// All valid. Not empty if `host_` is null.
    std::vector<Copy> copies_;
    int writers_ = 0;
};

/// The library's way into a tensor.
struct TensorAccess {
    /// A contiguous tensor over the whole storage.
    static Tensor make(std::shared_ptr<Storage> storage, DType dtype, Shape shape);
    static Storage& storage(const Tensor& tensor) { return *tensor.storage_; }
    /// Elements from the start of the storage to the tensor's first.
    static std::int64_t offset(const Tensor& tensor) { return tensor.offset_; }
    static detail::HostView view(const Tensor& tensor, detail::Intent intent);
};

}  // namespace ferrule::runtime
