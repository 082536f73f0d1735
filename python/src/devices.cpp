#include "common.hpp"

namespace ferrule::python {
namespace {

using CacheFolder = std::variant<bool, std::filesystem::path>;

DeviceOptions device_options(int threads, const CacheFolder& cache) {
    if (const auto* const folder = std::get_if<std::filesystem::path>(&cache)) return {threads, *folder};
    return {threads, std::get<bool>(cache) ? default_cache_folder() : std::nullopt};
}

void define_reports(nb::module_& module) {
    nb::class_<ProviderInfo>(module, "ProviderInfo", "A source of convolution and matrix kernels on one device.")
        .def_ro("name", &ProviderInfo::name)
        .def_ro("usable", &ProviderInfo::usable)
        .def_ro("detail", &ProviderInfo::detail, "Its version or abilities, or why it is not usable.");
    nb::class_<DeviceInfo>(module, "DeviceInfo")
        .def_ro("id", &DeviceInfo::id, "What `Device.open` takes.")
        .def_ro("usable", &DeviceInfo::usable)
        .def_ro("detail", &DeviceInfo::detail, "The hardware's name and abilities, or why it is not usable.")
        .def_ro("providers", &DeviceInfo::providers)
        .def("__repr__", [](const DeviceInfo& info) {
            return fmt::format("<{}{}: {}>", info.id, info.usable ? "" : ", not usable", info.detail);
        });
    nb::class_<Statistics>(module, "Statistics", "Totals since a device was opened.")
        .def_ro("bytes_uploaded", &Statistics::bytes_uploaded)
        .def_ro("bytes_downloaded", &Statistics::bytes_downloaded)
        .def_ro("launches", &Statistics::launches)
        .def_ro("plans_compiled", &Statistics::plans_compiled)
        .def_ro("memory_bytes", &Statistics::memory_bytes)
        .def_ro("peak_memory_bytes", &Statistics::peak_memory_bytes)
        .def_ro("allocations", &Statistics::allocations);
}

bool wait_for(const Event& event, std::optional<double> seconds) {
    constexpr double centuries = 9e9;
    const std::chrono::duration<double> timeout(std::max(0.0, std::min(seconds.value_or(centuries), centuries)));
    if (timeout.count() < centuries) return event.wait_for(duration_cast<std::chrono::nanoseconds>(timeout));
    event.wait();
    return true;
}

}  // namespace

void define_devices(nb::module_& module) {
    define_reports(module);
    nb::class_<Event>(module, "Event", "A point in a device's work.")
        .def("done", &Event::done, "True once the work has ended. Never blocks.")
        .def("wait", wait_for, "timeout"_a = nb::none(), WithoutGil(),
             "Blocks until the work has ended, or for `timeout` seconds. True if it has ended.");
    nb::class_<Device>(module, "Device", "A processor with its memory and one queue of work.")
        .def_static(
            "open",
            [](const std::string& id, int threads, const CacheFolder& cache) {
                return Device::open(id, device_options(threads, cache));
            },
            "id"_a = "auto", nb::kw_only(), "threads"_a = 0, "cache"_a = true, WithoutGil(),
            "Opens 'cpu', 'cuda[:N]', 'vulkan[:N]' or 'auto', which takes a GPU if there is one.\n\n"
            "`cache` is a folder for compiled kernels, True for the user's cache folder, or False for none.")
        .def_prop_ro("id", &Device::id)
        .def("info", &Device::info, WithoutGil())
        .def("statistics", &Device::statistics)
        .def("synchronize", &Device::synchronize, WithoutGil(), "Blocks until all submitted work has ended.")
        .def("__repr__", [](const Device& device) { return fmt::format("<ferrule.Device {}>", device.id()); });
    module.def("list_devices", Device::list, WithoutGil(),
               "Every device of this machine, and an unusable entry for each back end that has none.");
}

}  // namespace ferrule::python
