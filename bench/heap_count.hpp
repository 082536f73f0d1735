#pragma once

#include <cstdint>

/// The calls of `operator new` so far, on every thread and in every library of the process.
std::uint64_t heap_allocations();
