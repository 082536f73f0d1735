#pragma once

#include <ranges>

#include "ferrule/bindings.hpp"

// Plans in real time on the CPU, as an audio callback needs them.

namespace ferrule::cpu {

/// The CPU as a device whose plans can be bound. They are made for one thread, whatever `options.threads` is, and from
/// Ferrule's own kernels alone. Blocks while the back end loads.
inline Device open_real_time(const DeviceOptions& options = {}) {
    return detail::adopt(detail::Api::cpu, nullptr, false, options);
}

/// The CPU's kernels may read, and ignore, this many bytes past a tensor's last element.
inline constexpr std::size_t spare_bytes = 256;

/// `bytes` of the host's memory. It may be const if it is bound as an input.
inline Memory range(const void* first, std::size_t bytes) {
    return {.kind = Memory::Kind::host, .start = reinterpret_cast<std::uintptr_t>(first), .bytes = bytes};
}

/// All of a vector, array or span.
template <std::ranges::contiguous_range Elements>
    requires std::ranges::borrowed_range<Elements>
Memory range(Elements&& elements) {
    return range(std::ranges::data(elements), std::ranges::size(elements) * sizeof(*std::ranges::data(elements)));
}

// The next three do their work on the caller's thread, with no allocation, lock or system call unless they throw.

/// Fills the persistent and state ranges, if the application gave them.
inline void initialize(Bindings& bindings) {
    detail::record(detail::Api::cpu, nullptr, bindings, detail::Task::initialize);
}

/// Gives the state that runs update its initial contents again. Parameters stay as they are.
inline void reset(Bindings& bindings) {
    detail::record(detail::Api::cpu, nullptr, bindings, detail::Task::reset);
}

/// Runs the plan, or one slice of it. Subnormal numbers are taken as zero, because they would make its time depend on
/// the data; the thread's floating-point mode is restored afterwards.
inline void run(Bindings& bindings, const Slice& slice = {}) {
    detail::record(detail::Api::cpu, nullptr, bindings, detail::Task::run, slice);
}

}  // namespace ferrule::cpu
