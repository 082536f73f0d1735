#pragma once

#include <condition_variable>
#include <cstddef>
#include <functional>
#include <list>
#include <mutex>
#include <thread>
#include <vector>

namespace ferrule {

/// Threads for long jobs, such as compiling. They start when first needed, and sleep between jobs.
class ThreadPool {
public:
    /// A caller counts as one of the `threads`.
    explicit ThreadPool(int threads) : threads_(threads) {}
    ThreadPool(const ThreadPool&) = delete;
    ThreadPool& operator=(const ThreadPool&) = delete;
    ~ThreadPool();

    /// Calls `job(0)` to `job(count - 1)`, some on the caller's thread, and rethrows the first exception. The caller's
    /// `Cancellation` ends it between jobs. Several threads may call at once.
    void run(std::size_t count, const std::function<void(std::size_t)>& job);

private:
    struct Batch;

    void serve();
    /// Runs the batch's next job, and meanwhile gives up the lock.
    void take_job(Batch& batch, std::unique_lock<std::mutex>& lock);

    int threads_;
    std::mutex mutex_;
    std::condition_variable has_work_;
    std::condition_variable has_ended_;
    /// Those with jobs that have not started.
    std::list<Batch*> open_;
    std::vector<std::thread> helpers_;
    bool is_closing_ = false;
};

}  // namespace ferrule
