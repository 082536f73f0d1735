#pragma once

#include <cstddef>
#include <functional>

namespace ferrule {

/// Calls `job(0)` to `job(count - 1)` on up to `threads` threads, the caller's among them, and rethrows the first
/// exception. A `Cancellation` ends it between jobs. It starts threads each time, so it suits long jobs such as
/// compiling.
void run_in_parallel(std::size_t count, int threads, const std::function<void(std::size_t)>& job);

}  // namespace ferrule
