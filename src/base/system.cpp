#include "base/system.hpp"

#include <algorithm>
#include <cstdlib>
#include <thread>

#include <dlfcn.h>
#include <sched.h>
#include <sys/mman.h>

#include "base/error.hpp"
#include "ferrule/version.h"

// The core and every module each have a copy.
const char* ferrule_version() {
    return FERRULE_VERSION;
}

namespace ferrule {
namespace {

void* find_symbol(void* library, const char* symbol) {
    void* address = library != nullptr ? ::dlsym(library, symbol) : nullptr;
    if (address == nullptr) throw DeviceError(::dlerror());
    return address;
}

// The loader's name for a library may be relative, so it is resolved before the application can change its folder.
[[maybe_unused]] const bool knows_own_folder = !own_folder().empty();

}  // namespace

int usable_cores() {
    cpu_set_t allowed;
    if (::sched_getaffinity(0, sizeof allowed, &allowed) == 0) return CPU_COUNT(&allowed);
    return std::max(1, static_cast<int>(std::thread::hardware_concurrency()));
}

void* allocate_aligned(std::size_t alignment, std::size_t bytes) {
    return std::aligned_alloc(alignment, bytes);
}

void free_aligned(void* memory) {
    std::free(memory);
}

void prefer_huge_pages(void* memory, std::size_t bytes) {
    ::madvise(memory, bytes, MADV_HUGEPAGE);
}

std::optional<std::string> environment_variable(const char* name) {
    const char* value = std::getenv(name);
    if (value == nullptr || *value == '\0') return std::nullopt;
    return value;
}

std::optional<std::filesystem::path> user_cache_folder() {
    if (const auto folder = environment_variable("XDG_CACHE_HOME")) return *folder;
    if (const auto home = environment_variable("HOME")) return std::filesystem::path(*home) / ".cache";
    return std::nullopt;
}

std::filesystem::path own_folder() {
    static const std::filesystem::path folder = [] {
        Dl_info info{};
        ::dladdr(reinterpret_cast<void*>(&own_folder), &info);
        std::error_code leaves_it_empty;
        return std::filesystem::canonical(info.dli_fname, leaves_it_empty).parent_path();
    }();
    return folder;
}

void* load_symbol(const std::filesystem::path& folder, const std::string& name, const char* symbol) {
    const std::filesystem::path path = folder / fmt::format("lib{}.so", name);
    require<DeviceError>(std::filesystem::exists(path), "this build has no {}", path.filename().string());
    void* library = ::dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    const std::string_view version = reinterpret_cast<const char* (*)()>(find_symbol(library, "ferrule_version"))();
    require<DeviceError>(version == FERRULE_VERSION, "'{}' belongs to Ferrule {}, not " FERRULE_VERSION, path.string(),
                         version);
    return find_symbol(library, symbol);
}

}  // namespace ferrule
