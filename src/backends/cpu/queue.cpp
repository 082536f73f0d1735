#include "backends/cpu/queue.hpp"

#include <system_error>

#include "backends/cpu/openmp.hpp"
#include "base/error.hpp"
#include "device/timeline.hpp"

namespace ferrule::cpu {
namespace {

/// OpenMP gives each leader threads of its own, and stops spinning once the process has more of them than cores. So the
/// queue's thread dismisses its own when it has been idle this long, and small tasks on other threads stay quick.
constexpr std::chrono::milliseconds idle_patience{100};

class FunctionTask final : public Task {
public:
    explicit FunctionTask(Queue::Function function) : function_(std::move(function)) {}

    void run(std::span<const device::Binding> bindings, Team& team) override { function_(bindings, team); }

private:
    Queue::Function function_;
};

/// Throws std::system_error unless the system lets this many more threads live at once.
void try_threads(int count) {
    std::mutex gate;
    std::vector<std::jthread> threads;
    const std::scoped_lock closed(gate);
    while (std::ssize(threads) < count) threads.emplace_back([&gate] { const std::scoped_lock passing(gate); });
}

/// Later tasks may have read what the failed one should have written, so no result can be trusted any more.
[[noreturn]] void report_loss(const std::exception_ptr& failure) try {
    std::rethrow_exception(failure);
} catch (const std::exception& error) {
    fail<DeviceError>("the CPU device is lost, and must be opened anew: {}", error.what());
}

}  // namespace

Queue::~Queue() {
    {
        const Lock lock(mutex_);
        closing_ = true;
    }
    has_work_.notify_one();
    if (thread_.joinable()) thread_.join();
}

std::uint64_t Queue::submit(const std::shared_ptr<Task>& task, std::span<const device::Binding> bindings, bool small) {
    Lock lock(mutex_);
    if (small && finished_ == submitted_) {
        const std::uint64_t number = started_ = ++submitted_;
        lock.unlock();
        const std::exception_ptr failure = attempt(*task, bindings);
        lock.lock();
        finish(failure);
        if (submitted_ > finished_) has_work_.notify_one();
        return number;
    }
    progressed_.wait(lock, [&] { return submitted_ - finished_ < jobs_.size(); });
    if (!thread_.joinable()) start();
    // All at once, so that the first call that needs more room is the only one that allocates.
    for (Job& job : jobs_) {
        if (!job.task) job.bindings.reserve(bindings.size());
    }
    Job& job = jobs_.at((submitted_ + 1) % jobs_.size());
    job.bindings.assign(bindings.begin(), bindings.end());
    job.task = task;
    has_work_.notify_one();
    return ++submitted_;
}

std::uint64_t Queue::submit(Function function, std::span<const device::Binding> bindings, bool small) {
    return submit(std::make_shared<FunctionTask>(std::move(function)), bindings, small);
}

void Queue::call(const std::function<void(Team&)>& function) {
    std::exception_ptr thrown;
    const auto guarded = [&](std::span<const device::Binding> /*bindings*/, Team& team) {
        try {
            function(team);
        } catch (...) {
            thrown = std::current_exception();
        }
    };
    wait(submit(guarded, {}, false), device::forever);
    if (thrown) std::rethrow_exception(thrown);
}

bool Queue::wait(std::uint64_t number, std::chrono::nanoseconds timeout) {
    Lock lock(mutex_);
    const auto has_ended = [&] { return finished_ >= number; };
    if (timeout == device::forever) {
        progressed_.wait(lock, has_ended);
    } else if (timeout.count() > 0) {
        progressed_.wait_for(lock, timeout, has_ended);
    }
    if (has_ended() && failure_ && number >= first_failed_) report_loss(failure_);
    return has_ended();
}

std::exception_ptr Queue::attempt(Task& task, std::span<const device::Binding> bindings) {
    try {
        task.run(bindings, team_);
        return nullptr;
    } catch (...) {
        return std::current_exception();
    }
}

void Queue::finish(const std::exception_ptr& failure) {
    ++finished_;
    if (failure && !failure_) {
        failure_ = failure;
        first_failed_ = finished_;
    }
    progressed_.notify_all();
}

void Queue::start() try {
    // OpenMP ends the process if it cannot start a thread, so a limit on threads or memory has to show here.
    if (team_.size() > 1) try_threads(team_.size());
    thread_ = std::thread(&Queue::serve, this);
} catch (const std::system_error& error) {
    fail<DeviceError>("cannot start {} threads for the CPU: {}", team_.size(), error.what());
}

void Queue::serve() {
    Lock lock(mutex_);
    const auto has_turn = [&] { return started_ == finished_ && (closing_ || started_ < submitted_); };
    while (true) {
        if (!has_work_.wait_for(lock, idle_patience, has_turn)) {
            lock.unlock();
            omp_pause_resource_all(omp_pause_soft);
            lock.lock();
            has_work_.wait(lock, has_turn);
        }
        if (started_ == submitted_) return;
        Job& job = jobs_.at(++started_ % jobs_.size());
        lock.unlock();
        const std::exception_ptr failure = attempt(*job.task, job.bindings);
        job.bindings.clear();
        lock.lock();
        job.task.reset();
        finish(failure);
    }
}

}  // namespace ferrule::cpu
