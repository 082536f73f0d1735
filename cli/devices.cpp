#include "commands.hpp"
#include "json.hpp"
#include "text.hpp"

namespace ferrule::cli {
namespace {

Json to_json(const DeviceInfo& device) {
    std::vector<Json> providers;
    providers.reserve(device.providers.size());
    for (const auto& [name, usable, detail] : device.providers) {
        providers.push_back(Json::object({{"name", name}, {"usable", usable}, {"detail", detail}}));
    }
    return Json::object(
        {{"id", device.id}, {"usable", device.usable}, {"detail", device.detail}, {"providers", providers}});
}

std::vector<std::string> to_row(const std::string& name, bool usable, const std::string& detail) {
    return {name, usable ? "usable" : "not usable", detail};
}

}  // namespace

ExitStatus devices(const Arguments& arguments) {
    std::vector<Json> entries;
    std::vector<std::vector<std::string>> rows;
    for (const DeviceInfo& device : Device::list()) {
        entries.push_back(to_json(device));
        rows.push_back(to_row(device.id, device.usable, device.detail));
        for (const auto& [name, usable, detail] : device.providers) rows.push_back(to_row("  " + name, usable, detail));
    }
    if (arguments.json) {
        Json::object({{"devices", entries}}).print();
    } else {
        print_table(rows);
    }
    return done;
}

}  // namespace ferrule::cli
