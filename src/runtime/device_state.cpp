#include "runtime/device_state.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ferrule::runtime {

DeviceState::DeviceState(std::string id, std::shared_ptr<device::Backend> backend, device::BackendOptions options,
                         const std::vector<std::string>& vendors)
    : id_(std::move(id)), backend_(std::move(backend)), timeline_(backend_->timeline()), options_(std::move(options)) {
    providers_.push_back({"ferrule", backend_->make_provider()});
    for (const std::string& name : vendors) providers_.push_back({name});
}

DeviceState::~DeviceState() {
    // Work may still be using the providers and the pinned memory.
    try {
        backend_->synchronize();
    } catch (...) {
        // The device is lost, and runs nothing any more.
        return;
    }
}

Event DeviceState::event(device::Ticket ticket) {
    Event result;
    result.device_ = shared_from_this();
    result.count_ = ticket.count;
    result.lane_ = static_cast<std::uint8_t>(ticket.lane);
    return result;
}

void DeviceState::launch(device::Replay& replay, std::span<const device::Binding> bindings) {
    profiler_.launch(replay, bindings);
    ++counters_.launches;
}

Statistics DeviceState::statistics() {
    return {.bytes_uploaded = counters_.bytes_uploaded,
            .bytes_downloaded = counters_.bytes_downloaded,
            .launches = counters_.launches,
            .plans_compiled = counters_.plans_compiled,
            .sparse_conversions = counters_.sparse_conversions,
            .bytes_made_dense = counters_.bytes_made_dense,
            .memory_bytes = options_.meter->bytes(),
            .peak_memory_bytes = options_.meter->peak_bytes(),
            .pinned_bytes = pinned_.bytes(),
            .allocations = options_.meter->allocations() + pinned_.allocations(),
            .labels = profiler_.labels()};
}

device::Provider* DeviceState::load(Slot& slot) {
    const std::scoped_lock lock(loading_);
    if (!slot.provider && slot.failure.empty()) {
        try {
            slot.provider = device::load_provider_module(slot.name).open(*backend_);
        } catch (const DeviceError& error) {
            slot.failure = error.what();
        }
    }
    return slot.provider.get();
}

DeviceInfo DeviceState::info() {
    DeviceInfo result{id_, true, backend_->traits().description, {}};
    for (Slot& slot : providers_) {
        const device::Provider* provider = load(slot);
        result.providers.push_back(
            {slot.name, provider != nullptr, provider != nullptr ? provider->description() : slot.failure});
    }
    return result;
}

void DeviceState::check_providers(const CompileOptions& options) {
    const auto find = [&](const std::string& name) -> Slot& {
        const auto slot = std::ranges::find(providers_, name, &Slot::name);
        if (slot != providers_.end()) return *slot;
        fail("device {} has no provider '{}'; it has {}", id_, name,
             join(providers_, ", ", [](const Slot& other) { return other.name; }));
    };
    std::ranges::for_each(options.disabled_providers, find);
    for (const std::string& name : options.preferred_providers) {
        require(std::ranges::count(options.disabled_providers, name) == 0,
                "the provider '{}' is both preferred and disabled", name);
        if (name == compiler::generated || load(find(name)) != nullptr) continue;
        fail<DeviceError>("the provider '{}' is not usable: {}", name, find(name).failure);
    }
}

compiler::Target DeviceState::target(const CompileOptions& options, bool has_contractions) {
    compiler::Target result{*backend_, {}, options_.cache, compilers_, options};
    for (Slot& slot : providers_) {
        if (!has_contractions || std::ranges::count(options.disabled_providers, slot.name) > 0) continue;
        if (device::Provider* provider = load(slot)) result.providers.push_back({slot.name, provider});
    }
    return result;
}

}  // namespace ferrule::runtime
