#pragma once

#include <atomic>
#include <mutex>

#include "base/parallel.hpp"
#include "compiler/target.hpp"
#include "device/module.hpp"
#include "ferrule/device.hpp"
#include "ferrule/event.hpp"
#include "runtime/callbacks.hpp"
#include "runtime/pinned_pool.hpp"
#include "runtime/profiler.hpp"

namespace ferrule::runtime {

/// What a `Device` refers to: an open back end, and its providers, each loaded when it is first needed.
class DeviceState : public std::enable_shared_from_this<DeviceState> {
public:
    /// `vendors` names the provider modules that can serve the back end.
    DeviceState(std::string id, std::shared_ptr<device::Backend> backend, device::BackendOptions options,
                const std::vector<std::string>& vendors);
    DeviceState(const DeviceState&) = delete;
    DeviceState& operator=(const DeviceState&) = delete;
    /// Waits for all work.
    ~DeviceState();

    static const std::shared_ptr<DeviceState>& of(const Device& device) { return device.state_; }
    static Device handle(std::shared_ptr<DeviceState> state) { return Device(std::move(state)); }

    const std::string& id() const { return id_; }
    device::Backend& backend() const { return *backend_; }
    device::Timeline& timeline() const { return timeline_; }
    const device::Debug& debug() const { return options_.debug; }
    PinnedPool& pinned() { return pinned_; }
    Profiler& profiler() { return profiler_; }
    Callbacks& callbacks() { return callbacks_; }

    Event event(device::Ticket ticket);
    static device::Ticket ticket_of(const Event& event) { return {device::Lane{event.lane_}, event.count_}; }
    /// Launches a plan, and counts and times it.
    void launch(device::Replay& replay, std::span<const device::Binding> bindings);

    DeviceInfo info();
    Statistics statistics();
    /// Throws InvalidArgument if the options name a provider that the device does not have, and DeviceError if they
    /// prefer one that cannot be loaded.
    void check_providers(const CompileOptions& options);
    /// It refers to this object and to `options`. Vendor libraries are slow to load, so they are only for graphs with
    /// work for them.
    compiler::Target target(const CompileOptions& options, bool has_contractions);

    struct Counters {
        std::atomic<std::uint64_t> bytes_uploaded;
        std::atomic<std::uint64_t> bytes_downloaded;
        std::atomic<std::uint64_t> launches;
        std::atomic<std::uint64_t> plans_compiled;
        std::atomic<std::uint64_t> sparse_conversions;
        std::atomic<std::uint64_t> bytes_made_dense;
    };
    Counters& counters() { return counters_; }

private:
    /// At most one of `provider` and `failure` is set, and neither before the first try.
    struct Slot {
        std::string name;
        std::unique_ptr<device::Provider> provider{};
        std::string failure{};
    };

    device::Provider* load(Slot& slot);

    std::string id_;
    std::shared_ptr<device::Backend> backend_;
    device::Timeline& timeline_;
    device::BackendOptions options_;
    std::mutex loading_;
    std::vector<Slot> providers_;
    /// They last as long as the device, because a driver may keep memory for each thread that has ever called it.
    ThreadPool compilers_{options_.threads};
    Counters counters_;
    PinnedPool pinned_{timeline_};
    Profiler profiler_{timeline_};
    Callbacks callbacks_{timeline_};
};

}  // namespace ferrule::runtime
