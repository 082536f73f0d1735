#pragma once

#include <cstdint>
#include <string_view>

namespace ferrule {

/// Folds `value` into `seed` so that every bit of either reaches every bit of the result.
constexpr std::uint64_t mix(std::uint64_t seed, std::uint64_t value) {
    std::uint64_t bits = (seed * 0x9E3779B97F4A7C15U) + value + 1;
    bits = (bits ^ (bits >> 30U)) * 0xBF58476D1CE4E5B9U;
    bits = (bits ^ (bits >> 27U)) * 0x94D049BB133111EBU;
    return bits ^ (bits >> 31U);
}

/// 64-bit FNV-1a. Unlike `std::hash`, it is the same in every build, so it can name a file.
constexpr std::uint64_t hash_text(std::string_view text) {
    std::uint64_t hash = 0xCBF29CE484222325U;
    for (const char c : text) hash = (hash ^ static_cast<unsigned char>(c)) * 0x100000001B3U;
    return hash;
}

}  // namespace ferrule
