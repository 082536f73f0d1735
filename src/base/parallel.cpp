#include "base/parallel.hpp"

#include <algorithm>
#include <exception>

#include "ferrule/cancellation.hpp"

namespace ferrule {

struct ThreadPool::Batch {
    const std::function<void(std::size_t)>& job;
    std::size_t count;
    std::size_t next = 0;
    std::size_t running = 0;
    std::exception_ptr failure{};
};

ThreadPool::~ThreadPool() {
    {
        const std::scoped_lock lock(mutex_);
        is_closing_ = true;
    }
    has_work_.notify_all();
    for (std::thread& helper : helpers_) helper.join();
}

void ThreadPool::run(std::size_t count, const std::function<void(std::size_t)>& job) {
    if (count == 0) return;
    Batch batch{job, count};
    std::unique_lock lock(mutex_);
    while (helpers_.size() + 1 < std::min<std::size_t>(threads_, count))
        helpers_.emplace_back(&ThreadPool::serve, this);
    open_.push_back(&batch);
    has_work_.notify_all();
    while (batch.next < batch.count) take_job(batch, lock);
    has_ended_.wait(lock, [&] { return batch.running == 0; });
    if (batch.failure) std::rethrow_exception(batch.failure);
}

void ThreadPool::serve() {
    std::unique_lock lock(mutex_);
    while (true) {
        has_work_.wait(lock, [&] { return is_closing_ || !open_.empty(); });
        if (is_closing_) return;
        take_job(*open_.front(), lock);
    }
}

void ThreadPool::take_job(Batch& batch, std::unique_lock<std::mutex>& lock) {
    const std::size_t index = batch.next++;
    if (batch.next == batch.count) open_.remove(&batch);
    ++batch.running;
    lock.unlock();
    std::exception_ptr failure;
    try {
        Cancellation::check();
        batch.job(index);
    } catch (...) {
        failure = std::current_exception();
    }
    lock.lock();
    if (failure && !batch.failure) {
        batch.failure = std::move(failure);
        batch.next = batch.count;
        open_.remove(&batch);
    }
    if (--batch.running == 0) has_ended_.notify_all();
}

}  // namespace ferrule
