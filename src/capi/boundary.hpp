#pragma once

#include <algorithm>
#include <cstring>
#include <filesystem>
#include <span>
#include <type_traits>

#include "base/error.hpp"
#include "ferrule/dtype.hpp"
#include "ferrule/ferrule.h"
#include "ferrule/shape.hpp"

// What every call of the C API does with its arguments, its results and its failures.

namespace ferrule::capi {

/// Inside a `catch`: keeps the message for `ferrule_last_error`, and gives the status.
ferrule_status report_failure() noexcept;

template <class Action>
ferrule_status guard(const Action& action) noexcept try {
    action();
    return FERRULE_OK;
} catch (...) {
    return report_failure();
}

template <class T>
T& given(T* pointer, const char* name) {
    require(pointer != nullptr, "`{}` is null", name);
    return *pointer;
}

template <class T>
std::span<T> given(T* first, std::size_t count, const char* name) {
    require(first != nullptr || count == 0, "`{}` is null", name);
    return {first, count};
}

/// Gives the caller a new handle of what `contents` returns.
template <class Handle, class Contents>
ferrule_status create(Handle** result, const Contents& contents) noexcept {
    return guard([&] {
        require(result != nullptr, "the place for the new handle is null");
        *result = nullptr;
        *result = new Handle{contents()};
    });
}

inline const char* text(const char* letters, const char* name) {
    return &given(letters, name);
}

inline std::filesystem::path to_path(const char* path) {
    return reinterpret_cast<const char8_t*>(text(path, "path"));
}

inline std::span<const std::byte> to_bytes(const void* first, std::size_t bytes, const char* name) {
    return given(static_cast<const std::byte*>(first), bytes, name);
}

inline Shape to_shape(const std::int64_t* extents, std::size_t rank) {
    const auto all = given(extents, rank, "shape");
    return {all.begin(), all.end()};
}

/// Constants only grow, so one past the last may be a later version's, whereas one before the first is a mistake.
[[noreturn]] inline void refuse_constant(std::int32_t number, const char* name, std::int32_t first = 0) {
    require(number >= first, "{} is no valid `{}`", number, name);
    fail<Unsupported>("this version of Ferrule does not know {} as a `{}`", number, name);
}

/// The enumerator up to `last` that a number stands for, where `first` stands for the first.
template <class Enum>
Enum to_enum(std::int32_t number, Enum last, const char* name, std::int32_t first = 0) {
    if (number < first || number - first > static_cast<std::int32_t>(last)) refuse_constant(number, name, first);
    return static_cast<Enum>(number - first);
}

static_assert(FERRULE_F32 - FERRULE_BOOLEAN == static_cast<int>(f32) &&
              FERRULE_U2 - FERRULE_BOOLEAN == static_cast<int>(u2));

inline DType to_dtype(ferrule_dtype dtype) {
    return to_enum(dtype, u2, "dtype", FERRULE_BOOLEAN);
}

inline ferrule_dtype from_dtype(DType dtype) {
    return static_cast<ferrule_dtype>(dtype) + FERRULE_BOOLEAN;
}

/// True if the one flag that this version knows is set.
inline bool has_flag(std::uint64_t flags, std::uint64_t known) {
    require<Unsupported>((flags & ~known) == 0, "Ferrule " FERRULE_VERSION " does not know the flags {:#x}", flags);
    return flags != 0;
}

template <class Sized>
std::size_t stated_size(const Sized& structure) {
    // The bound catches a `size` that was never set.
    require(structure.size >= sizeof(std::size_t) && structure.size % alignof(Sized) == 0 && structure.size <= 4096,
            "a structure's `size` must be its sizeof, not {}", structure.size);
    return structure.size;
}

/// Options as this version knows them. An older caller's lack members, which are then zero. A newer caller's have more,
/// which it must have left zero.
template <class Sized>
Sized read_options(const Sized* options) {
    Sized known{};
    if (options == nullptr) return known;
    const auto bytes = to_bytes(options, stated_size(*options), "options");
    const std::size_t shared = std::min(bytes.size(), sizeof known);
    std::memcpy(&known, options, shared);
    require<Unsupported>(std::ranges::all_of(bytes.subspan(shared), [](std::byte byte) { return byte == std::byte{}; }),
                         "an option is set that Ferrule " FERRULE_VERSION " does not know");
    return known;
}

/// Fills as much of the caller's structure as it has, and zeroes what this version does not know.
template <class Sized>
void write_answer(Sized answer, Sized& target) {
    static_assert(std::has_unique_object_representations_v<Sized>, "a newer caller may have a member in the padding");
    answer.size = stated_size(target);
    std::memset(&target, 0, answer.size);
    std::memcpy(&target, &answer, std::min(answer.size, sizeof answer));
}

}  // namespace ferrule::capi
