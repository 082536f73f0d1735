#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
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
/// OpenMP's barriers wait for every thread, which takes milliseconds whenever the system has given one's core to
/// something else. So a team gathers once for many jobs, and a job waits only for the threads that took a task from it.
/// Each starts on its own run of neighbouring tasks, so that it finds in its cache what it wrote in the job before, and
/// then helps the others. One thread at a time leads a team.
class Team {
public:
    explicit Team(int threads) : shares_(threads) {}

    int size() const { return static_cast<int>(shares_.size()); }

    /// Gives each worker at least this much scratch memory from now on.
    void reserve(std::size_t scratch_bytes);

    /// From now on, a job does only those of its tasks that are in [first, end).
    void limit_tasks(std::int64_t first, std::int64_t end) {
        first_task_ = first;
        end_task_ = end;
    }

    /// Calls `lead`, which must not throw, while the other threads stand by. False if no job had work for them.
    bool gather(const std::function<void()>& lead);

    /// Calls `job(worker)` on this thread and on any that stand by, and waits. The job must not throw.
    template <class Job>
    void run(std::int64_t tasks, const Job& job) {
        run(tasks, &job, [](const void* erased, Worker& worker) { (*static_cast<const Job*>(erased))(worker); });
    }

private:
    using Call = void (*)(const void*, Worker&);

    void run(std::int64_t tasks, const void* job, Call call);
    void stand_by(std::size_t thread);
    void work(std::size_t thread);

    std::vector<Share> shares_;
    std::size_t scratch_bytes_ = 0;
    Block scratch_;
    std::int64_t first_task_ = 0;
    std::int64_t end_task_ = INT64_MAX;

    /// The present job. It changes only while `phase_` is even and `helpers_` has been seen at 0.
    const void* job_ = nullptr;
    Call call_ = nullptr;
    std::size_t share_count_ = 0;
    /// Counts up, and is odd while threads may join the job.
    alignas(64) std::atomic<std::uint64_t> phase_ = 0;
    std::atomic<bool> dismissed_ = false;
    /// The threads that may be in the job, beside the leader.
    alignas(64) std::atomic<int> helpers_ = 0;
};

}  // namespace ferrule::cpu
