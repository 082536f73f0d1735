#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "base/disk_cache.hpp"
#include "device/backend.hpp"
#include "device/meter.hpp"
#include "ferrule/export.hpp"

// Back ends and vendor providers are shared libraries beside the core, named `ferrule-NAME`, so that a missing driver
// or vendor library costs only the module that needs it. Each exports one of the two entry points below.

namespace ferrule::device {

/// Takes a warning. It is empty unless the user has asked for checks.
using Debug = std::function<void(std::string_view)>;

struct BackendOptions {
    /// At least 1.
    int threads = 1;
    DiskCache cache{};
    /// The back end charges it for every buffer that it allocates.
    std::shared_ptr<Meter> meter = std::make_shared<Meter>();
    Debug debug{};
};

/// How "auto" ranks a device. Earlier is better.
enum class DeviceKind : std::uint8_t { discrete_gpu, integrated_gpu, cpu, software_gpu };

struct Adopted {
    int ordinal = 0;
    std::shared_ptr<Backend> backend;
};

class BackendModule {
public:
    virtual ~BackendModule() = default;

    /// The kind of each device, by ordinal. Throws DeviceError, with the reason, rather than give none.
    virtual std::vector<DeviceKind> enumerate() const = 0;
    virtual std::shared_ptr<Backend> open(int ordinal, const BackendOptions& options) const = 0;

    // These take structures of the back end's public header, of which the core knows nothing.

    /// Opens a device for plans that the application binds.
    virtual Adopted adopt(const void* adoption, const BackendOptions& options) const = 0;
    virtual void inquire(void* /*question*/) const {}
};

class ProviderModule {
public:
    virtual ~ProviderModule() = default;

    /// `backend` is of the kind that the module is for, and outlives the provider. Throws DeviceError.
    virtual std::unique_ptr<Provider> open(Backend& backend) const = 0;
};

/// Throws DeviceError if the module, or a library that it needs, is missing.
const BackendModule& load_backend_module(const std::string& name);
const ProviderModule& load_provider_module(const std::string& name);

}  // namespace ferrule::device

extern "C" {
FERRULE_API const ferrule::device::BackendModule* ferrule_backend_module();
FERRULE_API const ferrule::device::ProviderModule* ferrule_provider_module();
}
