#pragma once

#include <cstdint>

namespace ferrule::test {

/// The calls of `operator new` that this thread has made, in any library.
std::uint64_t allocations_so_far();
std::uint64_t allocations_on_all_threads();
/// Those on all threads that have not been given back.
std::uint64_t live_allocations();

/// While it lives, one call of `operator new` fails, on whichever thread: the one after `successes` others.
class FailingAllocation {
public:
    explicit FailingAllocation(std::uint64_t successes);
    FailingAllocation(const FailingAllocation&) = delete;
    FailingAllocation& operator=(const FailingAllocation&) = delete;
    ~FailingAllocation();
};

template <class Action>
std::uint64_t count_allocations(const Action& action) {
    const std::uint64_t before = allocations_so_far();
    action();
    return allocations_so_far() - before;
}

}  // namespace ferrule::test
