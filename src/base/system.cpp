#include "base/system.hpp"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include <dlfcn.h>
#include <sched.h>
#include <sys/mman.h>

#include "base/error.hpp"

namespace ferrule {

int usable_cores() {
    cpu_set_t allowed;
    if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
    return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

void prefer_huge_pages(void* memory, std::size_t bytes) {
    ::madvise(memory, bytes, MADV_HUGEPAGE);
}

std::optional<std::string> environment_variable(const char* name) {
    const char* value = std::getenv(name);
    if (value == nullptr || *value == '\0') return std::nullopt;
    return value;
}

std::filesystem::path own_folder() {
    Dl_info info{};
    ::dladdr(reinterpret_cast<void*>(&own_folder), &info);
    return std::filesystem::absolute(info.dli_fname).parent_path();
}

void* load_symbol(const std::filesystem::path& folder, const std::string& name, const char* symbol) {
    const std::filesystem::path path = folder / fmt::format("lib{}.so", name);
    require<DeviceError>(std::filesystem::exists(path), "this build has no {}", path.filename().string());
    void* library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* address = library != nullptr ? ::dlsym(library, symbol) : nullptr;
    if (address == nullptr) throw DeviceError(::dlerror());
    return address;
}

}  // namespace ferrule
