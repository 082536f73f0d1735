#pragma once

#include <array>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>

#include "backends/cpu/team.hpp"

namespace ferrule::cpu {

/// Something that the queue does. It must not own the queue.
class Task {
public:
    virtual ~Task() = default;

    virtual void run(std::span<const device::Binding> bindings, Team& team) = 0;
};

/// Runs tasks one after another, on a thread of its own that leads the team. Any thread may use it.
class Queue {
public:
    /// Waking the thread and being woken by it cost about a tenth of this, so a task that is quicker is not handed
    /// over.
    static constexpr std::chrono::microseconds small_task{500};

    using Function = std::function<void(std::span<const device::Binding>, Team&)>;

    explicit Queue(int threads) : team_(threads) {}
    Queue(const Queue&) = delete;
    Queue& operator=(const Queue&) = delete;
    /// Waits for all tasks.
    ~Queue();

    /// Keeps the task and its buffers until it has run, and gives its number. A small task runs at once, on this
    /// thread, if nothing is ahead of it. Blocks while the queue is full.
    std::uint64_t submit(const std::shared_ptr<Task>& task, std::span<const device::Binding> bindings, bool small);
    std::uint64_t submit(Function function, std::span<const device::Binding> bindings, bool small);
    /// Calls a function in its turn on the queue's thread, waits, and throws what it threw.
    void call(const std::function<void(Team&)>& function);

    /// The number of the last task.
    std::uint64_t submitted() const { return submitted_; }
    /// True if the task ended in time. Throws DeviceError if it, or any task before it, threw.
    bool wait(std::uint64_t number, std::chrono::nanoseconds timeout);

private:
    struct Job {
        std::shared_ptr<Task> task;
        std::vector<device::Binding> bindings;
    };
    using Lock = std::unique_lock<std::mutex>;

    std::exception_ptr attempt(Task& task, std::span<const device::Binding> bindings);
    void finish(const std::exception_ptr& failure);
    void start();
    void serve();

    Team team_;
    std::mutex mutex_;
    std::condition_variable has_work_;
    std::condition_variable progressed_;
    /// By number. Each holds its outputs, so a longer queue would hold much memory.
    std::array<Job, 8> jobs_;
    std::atomic<std::uint64_t> submitted_ = 0;
    std::uint64_t started_ = 0;
    std::uint64_t finished_ = 0;
    std::exception_ptr failure_;
    std::uint64_t first_failed_ = 0;
    bool closing_ = false;
    std::thread thread_;
};

}  // namespace ferrule::cpu
