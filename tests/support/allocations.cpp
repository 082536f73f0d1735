#include "support/allocations.hpp"

#include <algorithm>
#include <atomic>
#include <cstdlib>
#include <new>

namespace {

thread_local std::uint64_t count = 0;
std::atomic<std::uint64_t> total = 0;
std::atomic<std::uint64_t> live = 0;
/// The number, from 1, of the allocation that fails.
std::atomic<std::uint64_t> doomed = 0;

}  // namespace

std::uint64_t ferrule::test::allocations_so_far() {
    return count;
}

std::uint64_t ferrule::test::allocations_on_all_threads() {
    return total;
}

std::uint64_t ferrule::test::live_allocations() {
    return live;
}

ferrule::test::FailingAllocation::FailingAllocation(std::uint64_t successes) {
    doomed = total + successes + 1;
}

ferrule::test::FailingAllocation::~FailingAllocation() {
    doomed = 0;
}

// The forms for arrays call these.

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
    ++count;
    void* memory = ++total == doomed ? nullptr : std::malloc(std::max<std::size_t>(bytes, 1));
    if (memory != nullptr) ++live;
    return memory;
}

void* operator new(std::size_t bytes) {
    if (void* memory = operator new(bytes, std::nothrow)) return memory;
    throw std::bad_alloc();
}

void operator delete(void* memory) noexcept {
    if (memory != nullptr) --live;
    std::free(memory);
}

void operator delete(void* memory, std::size_t /*bytes*/) noexcept {
    operator delete(memory);
}
