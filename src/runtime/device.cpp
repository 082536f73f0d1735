#include "ferrule/device.hpp"

#include <algorithm>
#include <array>
#include <charconv>

#include "base/error.hpp"
#include "base/system.hpp"
#include "base/text.hpp"
#include "ferrule/bindings.hpp"
#include "runtime/device_state.hpp"

namespace ferrule {
namespace {

using device::DeviceKind;
using runtime::DeviceState;

struct Family {
    std::string name;
    std::vector<std::string> vendors;
    bool numbered;
};

/// In the order that "auto" tries them.
const std::vector<Family>& families() {
    static const std::vector<Family> table{
        {"cuda", {"cudnn", "cublaslt"}, true}, {"vulkan", {}, true}, {"cpu", {"onednn"}, false}};
    return table;
}

std::string id_of(const Family& family, std::size_t ordinal) {
    return family.numbered ? fmt::format("{}:{}", family.name, ordinal) : family.name;
}

std::vector<DeviceKind> enumerate(const Family& family) {
    return device::load_backend_module(family.name).enumerate();
}

std::size_t best_of(const std::vector<DeviceKind>& kinds) {
    return std::ranges::min_element(kinds) - kinds.begin();
}

device::BackendOptions settings_of(const DeviceOptions& options) {
    require(options.threads >= 0, "the number of threads is negative");
    return {.threads = options.threads > 0 ? options.threads : usable_cores(),
            .cache = DiskCache(options.cache_folder),
            .debug = options.debug};
}

const Family& family_of(detail::Api api) {
    const std::string_view name = std::array{"cpu", "cuda", "vulkan"}.at(static_cast<std::size_t>(api));
    return *std::ranges::find(families(), name, &Family::name);
}

Device open_one(const Family& family, std::size_t ordinal, const DeviceOptions& options) {
    const device::BackendOptions settings = settings_of(options);
    auto backend = device::load_backend_module(family.name).open(static_cast<int>(ordinal), settings);
    return DeviceState::handle(
        std::make_shared<DeviceState>(id_of(family, ordinal), std::move(backend), settings, family.vendors));
}

Device open_best(const DeviceOptions& options) {
    std::vector<std::string> reasons;
    for (const Family& family : families()) {
        try {
            const std::vector<DeviceKind> kinds = enumerate(family);
            if (kinds[best_of(kinds)] != DeviceKind::software_gpu) return open_one(family, best_of(kinds), options);
        } catch (const DeviceError& error) {
            reasons.push_back(fmt::format("{}: {}", family.name, error.what()));
        }
    }
    fail<DeviceError>("no device is usable ({})", join(reasons, "; "));
}

std::optional<std::size_t> parse_ordinal(std::string_view id) {
    const std::size_t colon = id.find(':');
    if (colon == std::string_view::npos) return std::nullopt;
    std::size_t ordinal = 0;
    const auto [end, error] = std::from_chars(id.data() + colon + 1, id.data() + id.size(), ordinal);
    require(error == std::errc() && end == id.data() + id.size(), "the device '{}' needs a number after the colon", id);
    return ordinal;
}

}  // namespace

std::optional<std::filesystem::path> default_cache_folder() {
    if (const auto folder = user_cache_folder()) return *folder / "ferrule";
    return std::nullopt;
}

Device Device::open(std::string_view id, const DeviceOptions& options) {
    if (id == "auto") return open_best(options);
    const auto family = std::ranges::find(families(), id.substr(0, id.find(':')), &Family::name);
    require(family != families().end(), "unknown device '{}'; choose auto, cpu, cuda[:N] or vulkan[:N]", id);
    const std::optional<std::size_t> ordinal = parse_ordinal(id);
    try {
        const std::vector<DeviceKind> kinds = enumerate(*family);
        require<DeviceError>(ordinal < kinds.size(), "the last of its kind is {}", id_of(*family, kinds.size() - 1));
        return open_one(*family, ordinal.value_or(best_of(kinds)), options);
    } catch (const DeviceError&) {
        rethrow_with_context(fmt::format("the device '{}' is not available", id));
    }
}

Device detail::adopt(Api api, const void* description, bool with_vendors, const DeviceOptions& options) try {
    const Family& family = family_of(api);
    const device::BackendOptions settings = settings_of(options);
    auto [ordinal, backend] = device::load_backend_module(family.name).adopt(description, settings);
    return DeviceState::handle(
        std::make_shared<DeviceState>(id_of(family, ordinal), std::move(backend), settings,
                                      with_vendors ? family.vendors : std::vector<std::string>{}));
} catch (const DeviceError&) {
    rethrow_with_context("the application's device cannot be used");
}

void detail::inquire(Api api, void* question) {
    device::load_backend_module(family_of(api).name).inquire(question);
}

std::vector<DeviceInfo> Device::list() {
    std::vector<DeviceInfo> devices;
    const auto attempt = [&](const std::string& id, const auto& action) {
        try {
            action();
        } catch (const DeviceError& error) {
            devices.push_back({id, false, error.what(), {}});
        }
    };
    for (const Family& family : families()) {
        std::size_t count = 0;
        attempt(family.name, [&] { count = enumerate(family).size(); });
        for (std::size_t ordinal = 0; ordinal < count; ++ordinal) {
            attempt(id_of(family, ordinal), [&] { devices.push_back(open_one(family, ordinal, {}).info()); });
        }
    }
    return devices;
}

DeviceInfo Device::info() const {
    return state_->info();
}

const std::string& Device::id() const {
    return state_->id();
}

Statistics Device::statistics() const {
    return state_->statistics();
}

void Device::synchronize() const {
    state_->backend().synchronize();
    state_->callbacks().drain();
}

void Device::start_trace() const {
    state_->profiler().start_trace(state_->backend());
}

Trace Device::stop_trace() const {
    return state_->profiler().stop_trace(state_->backend());
}

}  // namespace ferrule
