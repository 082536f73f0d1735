#include "device/module.hpp"

#include "base/system.hpp"

namespace ferrule::device {
namespace {

template <class Module>
const Module& load(const std::string& name, const char* entry_point) {
    return *reinterpret_cast<const Module* (*)()>(load_symbol(own_folder(), "ferrule-" + name, entry_point))();
}

}  // namespace

const BackendModule& load_backend_module(const std::string& name) {
    return load<BackendModule>(name, "ferrule_backend_module");
}

const ProviderModule& load_provider_module(const std::string& name) {
    return load<ProviderModule>(name, "ferrule_provider_module");
}

}  // namespace ferrule::device
