#pragma once

#include <cstdint>

namespace ferrule::test {

/// The calls of `operator new` that this thread has made, in any library.
std::uint64_t allocations_so_far();
std::uint64_t allocations_on_all_threads();

template <class Action>
std::uint64_t count_allocations(const Action& action) {
    const std::uint64_t before = allocations_so_far();
    action();
    return allocations_so_far() - before;
}

}  // namespace ferrule::test
