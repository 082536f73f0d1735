// Replaces the two forms of `operator new` that all the others call.

#include "heap_count.hpp"

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdlib>
#include <new>

namespace {

std::atomic<std::uint64_t>& counter() {
    static std::atomic<std::uint64_t> count = 0;
    return count;
}

}  // namespace

std::uint64_t heap_allocations() {
    return counter();
}

void* operator new(std::size_t bytes, std::align_val_t alignment) {
    ++counter();
    const auto step = static_cast<std::size_t>(alignment);
    void* const memory = std::aligned_alloc(step, std::max((bytes + step - 1) / step * step, step));
    if (memory == nullptr) throw std::bad_alloc();
    return memory;
}

void* operator new(std::size_t bytes) {
    return operator new(bytes, std::align_val_t{alignof(std::max_align_t)});
}

void operator delete(void* memory) noexcept {
    std::free(memory);
}

void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
    std::free(memory);
}

void operator delete(void* memory, std::align_val_t /*alignment*/) noexcept {
    std::free(memory);
}

void operator delete(void* memory, std::size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
    std::free(memory);
}
