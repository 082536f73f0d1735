#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "backends/cpu/memory.hpp"

namespace ferrule::cpu {

/// The tasks that one thread does first. It fills a cache line, so that threads do not contend until they steal.
struct alignas(64) Share {
    std::atomic<std::int64_t> next;
    std::int64_t end = 0;
};

/// One thread's part in a job.
class Worker {
public:
    Worker(std::span<Share> shares, std::size_t own, std::byte* scratch)
        : shares_(shares), current_(own), scratch_(scratch) {}

    /// A task that no other worker gets, or nothing when all are taken.
    std::optional<std::int64_t> next();
    std::byte* scratch() const { return scratch_; }

private:
    std::span<Share> shares_;
    std::size_t current_;
    std::size_t emptied_ = 0;
    std::byte* scratch_;
};

/// The threads of a device. They are OpenMP's, because oneDNN uses those, and two pools that spin would fight.
///
/// Each thread starts on its own run of neighbouring tasks, so that it finds in its cache what it wrote in the step
/// before, and then helps the others. One thread at a time uses a team.
class Team {
public:
    explicit Team(int threads) : shares_(threads) {}

    /// Gives each worker at least this much scratch memory from now on.
    void reserve(std::size_t scratch_bytes);

    /// Calls `job(worker)` on as many threads as `tasks` can occupy, and waits. The job must not throw.
    template <class Job>
    void run(std::int64_t tasks, const Job& job) {
        run(tasks, &job, [](const void* erased, Worker& worker) { (*static_cast<const Job*>(erased))(worker); });
    }

private:
    void run(std::int64_t tasks, const void* job, void (*call)(const void*, Worker&));

    std::vector<Share> shares_;
    std::size_t scratch_bytes_ = 0;
    Block scratch_;
};

}  // namespace ferrule::cpu
