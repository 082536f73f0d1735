#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace ferrule {

/// The cores that this process may run on.
int usable_cores();

/// Memory for `free_aligned`, or null. `bytes` is a multiple of `alignment`.
void* allocate_aligned(std::size_t alignment, std::size_t bytes);
void free_aligned(void* memory);

/// Asks for huge pages behind memory that starts on a page. It is a hint, which the system may ignore.
void prefer_huge_pages(void* memory, std::size_t bytes);

/// The value of an environment variable, unless it is unset or empty.
std::optional<std::string> environment_variable(const char* name);

/// Where the user's programs keep their caches, if anywhere.
std::optional<std::filesystem::path> user_cache_folder();

/// The folder of the library or executable that holds this code.
std::filesystem::path own_folder();

/// Loads the module `name` from `folder` and finds a symbol in it. Throws DeviceError with the loader's reason, or if
/// it is of another version of Ferrule. The module stays loaded, because drivers and thread pools do not survive being
/// unloaded.
void* load_symbol(const std::filesystem::path& folder, const std::string& name, const char* symbol);

}  // namespace ferrule
