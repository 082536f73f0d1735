#pragma once

#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "ferrule/export.hpp"
#include "ferrule/statistics.hpp"

namespace ferrule {

namespace runtime {
class DeviceState;
}

/// `ferrule` in the user's cache folder, or nothing if the user has none.
FERRULE_API std::optional<std::filesystem::path> default_cache_folder();

struct DeviceOptions {
    /// Threads that run CPU plans and compile kernels. 0 means one for each core that the process may use.
    int threads = 0;
    /// Where compiled kernels and tuning results are kept, or nothing to keep none. It may be deleted at any time.
    std::optional<std::filesystem::path> cache_folder = default_cache_folder();
    /// Turns on checks that are too slow for a product, such as Vulkan's validation layer, and takes what they find.
    /// It may be called on any thread, also by several at once, and must neither throw nor call Ferrule.
    std::function<void(std::string_view message)> debug{};
};

/// A source of convolution and matrix kernels on one device: Ferrule's own templates, or a vendor library.
struct ProviderInfo {
    std::string name;
    bool usable = false;
    /// Its version or abilities if it is usable, else why it is not.
    std::string detail;
};

struct DeviceInfo {
    /// What `Device::open` takes, such as "cuda:0".
    std::string id;
    bool usable = false;
    /// The hardware's name and abilities if it is usable, else why it is not.
    std::string detail;
    std::vector<ProviderInfo> providers;
};

/// A processor with its memory and one queue of work. It is a shared handle that any thread may use.
/// It closes, and waits for its work, when the last handle, program, tensor and event that used it have gone.
class FERRULE_API Device {
public:
    /// Opens "cpu", "cuda[:N]", "vulkan[:N]" or "auto", which takes CUDA, else a hardware Vulkan device, else the CPU.
    /// Blocks while drivers load. Throws InvalidArgument for any other text, and DeviceError, with the reason, if
    /// there is no such device. Each call gives a `Device` of its own, which shares no queue or memory with another.
    static Device open(std::string_view id = "auto", const DeviceOptions& options = {});

    /// Every device of this machine, and an unusable entry for each back end that has none. Opens each, so it blocks.
    static std::vector<DeviceInfo> list();

    /// Describes this device. Blocks to load its vendor libraries, if they are not loaded yet.
    DeviceInfo info() const;
    /// What `open` takes to get this processor again, such as "cuda:0".
    const std::string& id() const;
    /// Blocks until all submitted work has ended and, unless a callback is the caller, all callbacks have returned.
    /// Throws DeviceError if the work failed, and else the first thing that a callback has thrown since the last time.
    void synchronize() const;

    /// Does not block. Allocates only for the names of labels.
    Statistics statistics() const;
    /// Starts to note each call and each transfer, with its time on the device. Blocks until earlier work has ended.
    /// Throws InvalidArgument if a trace has been started already.
    void start_trace() const;
    /// Blocks until all work has ended, and gives what was noted. Throws InvalidArgument if no trace was started.
    Trace stop_trace() const;

private:
    friend class runtime::DeviceState;
    explicit Device(std::shared_ptr<runtime::DeviceState> state) : state_(std::move(state)) {}

    std::shared_ptr<runtime::DeviceState> state_;
};

}  // namespace ferrule
